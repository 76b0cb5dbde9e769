// Signs, bits and rounding, and ways out of the lanes for what they do badly.
#if defined(WEFT_SIMD_NUMBERS_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_SIMD_NUMBERS_H
#undef WEFT_SIMD_NUMBERS_H
#else
#define WEFT_SIMD_NUMBERS_H
#endif

#include <array>

#include "backends/cpu/simd/lanes.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

template <class T>
HWY_INLINE Lanes<T> operator&(Lanes<T> a, Lanes<T> b) {
  return hn::And(a.raw, b.raw);
}
template <class T>
HWY_INLINE Lanes<T> operator|(Lanes<T> a, Lanes<T> b) {
  return hn::Or(a.raw, b.raw);
}
template <class T>
HWY_INLINE Lanes<T> operator^(Lanes<T> a, Lanes<T> b) {
  return hn::Xor(a.raw, b.raw);
}
template <class T>
HWY_INLINE Mask<T> operator^(Mask<T> a, Mask<T> b) {
  return {hn::Xor(a.raw, b.raw)};
}

/// A count that is negative, or past the width, moves every bit out.
template <class T>
HWY_INLINE Lanes<T> operator<<(Lanes<T> a, Lanes<T> count) {
  using Unsigned = std::make_unsigned_t<T>;
  const Lanes<T> within = count & Lanes<T>(std::numeric_limits<T>::digits);
  const Lanes<Unsigned> moved =
      hn::Shl(a.template bits_as<Unsigned>().raw, within.template bits_as<Unsigned>().raw);
  return where(count == within, moved.template bits_as<T>(), 0);
}
template <class T>
HWY_INLINE Lanes<T> operator>>(Lanes<T> a, Lanes<T> count) {
  const Lanes<T> most = std::numeric_limits<T>::digits;
  return hn::Shr(a.raw, where(count == (count & most), count, most).raw);
}

template <class T>
HWY_INLINE Lanes<T> abs(Lanes<T> x) {
  if constexpr (Lanes<T>::is_real) {
    return hn::Abs(x.raw);
  } else {
    return where(x < 0, -x, x);
  }
}

/// `x`, negated where `other` has its sign bit set.
template <class T>
HWY_INLINE Lanes<T> times_sign(std::type_identity_t<Lanes<T>> x, Lanes<T> other) {
  return x ^ (other & Lanes<T>(-0.0));
}

template <class T>
HWY_INLINE Lanes<T> copysign(std::type_identity_t<Lanes<T>> magnitude, Lanes<T> sign) {
  return times_sign(abs(magnitude), sign);
}

template <class T>
HWY_INLINE Mask<T> signbit(Lanes<T> x) {
  return times_sign(1, x) < 0;
}

template <class T>
HWY_INLINE Mask<T> isinf(Lanes<T> x) {
  if constexpr (Lanes<T>::is_real) {
    return abs(x) == std::numeric_limits<T>::infinity();
  } else {
    return Lanes<T>::none();
  }
}

template <class T>
HWY_INLINE Mask<T> isfinite(Lanes<T> x) {
  return abs(x) <= std::numeric_limits<T>::max();
}

/// NaN if any is. Where the bounds cross, `high` wins.
template <class T>
HWY_INLINE Lanes<T> clamp(Lanes<T> x, std::type_identity_t<Lanes<T>> low,
                          std::type_identity_t<Lanes<T>> high) {
  return minimum(high, maximum(low, x));
}

// Highway's one-lane rounding can lose the sign of a zero, so these put it back.

template <class T>
HWY_INLINE Lanes<T> floor(Lanes<T> x) {
  return copysign(hn::Floor(x.raw), x);
}
template <class T>
HWY_INLINE Lanes<T> ceil(Lanes<T> x) {
  return copysign(hn::Ceil(x.raw), x);
}
template <class T>
HWY_INLINE Lanes<T> trunc(Lanes<T> x) {
  return copysign(hn::Trunc(x.raw), x);
}

/// Halves go to the even neighbour.
template <class T>
HWY_INLINE Lanes<T> round(Lanes<T> x) {
  // From here up every number is whole, so adding it rounds.
  constexpr T whole = 1 / std::numeric_limits<T>::epsilon();
  return where(abs(x) < whole, times_sign(abs(x) + whole - whole, x), x);
}

template <class T>
HWY_INLINE Lanes<T> round_away(Lanes<T> x) {
  const Lanes<T> whole = trunc(x);
  return where(abs(x - whole) >= 0.5, whole + times_sign(1, x), whole);
}

template <class T>
HWY_INLINE std::array<T, Lanes<T>::count> elements_of(Lanes<T> x) {
  std::array<T, Lanes<T>::count> elements;
  x.store(elements.data());
  return elements;
}

/// A function of plain numbers, applied to each lane.
template <class T, class Function, class... Others>
HWY_INLINE Lanes<T> per_lane(Function function, Lanes<T> x, Others... others) {
  std::array results = elements_of(x);
  for (size_t i = 0; i < results.size(); ++i) {
    results[i] = function(results[i], elements_of(others)[i]...);
  }
  return Lanes<T>::load(results.data());
}

/// `usual`, but `function` of the operands in the `rare` lanes. Costs little when there are none.
template <class T, class Function, class... Operands>
HWY_INLINE Lanes<T> except_in(Mask<T> rare, Lanes<T> usual, Function function,
                              Operands... operands) {
  if (HWY_LIKELY(rare.first() < 0)) return usual;
  return where(rare, per_lane(function, operands...), usual);
}

/// A function of float64 lanes, applied to float32 ones.
template <class Function>
HWY_INLINE Lanes<float> in_float64(Function function, Lanes<float> a, Lanes<float> b) {
#if HWY_TARGET == HWY_SCALAR
  return hn::GetLane(
      function(Lanes<double>(hn::GetLane(a.raw)), Lanes<double>(hn::GetLane(b.raw))).raw);
#else
  const Lanes<double>::Tag wide;
  const hn::Half<Lanes<float>::Tag> half;
  const auto low = function(Lanes<double>(hn::PromoteTo(wide, hn::LowerHalf(half, a.raw))),
                            Lanes<double>(hn::PromoteTo(wide, hn::LowerHalf(half, b.raw))));
  const auto high = function(Lanes<double>(hn::PromoteTo(wide, hn::UpperHalf(half, a.raw))),
                             Lanes<double>(hn::PromoteTo(wide, hn::UpperHalf(half, b.raw))));
  return hn::Combine(Lanes<float>::Tag(), hn::DemoteTo(half, high.raw),
                     hn::DemoteTo(half, low.raw));
#endif
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
