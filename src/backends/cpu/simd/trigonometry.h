// sin, cos, tan and their inverses.
#if defined(WEFT_SIMD_TRIGONOMETRY_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_SIMD_TRIGONOMETRY_H
#undef WEFT_SIMD_TRIGONOMETRY_H
#else
#define WEFT_SIMD_TRIGONOMETRY_H
#endif

#include <cmath>

#include "backends/cpu/simd/exponential.h"
#include "backends/cpu/simd/fitted.h"
#include "backends/cpu/simd/numbers.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

/// An angle that is not negative, as whole quarter turns and a rest of at most pi / 4 either way.
template <class T>
class ReducedAngle {
 public:
  /// Larger angles need more bits of pi than are kept here.
  static constexpr T limit = Fitted<T>::most_quarter_turns * T{1.5};

  WEFT_LANES_FUNCTION explicit ReducedAngle(Lanes<T> angle, bool carefully = false)
      : turns_(fma(angle, 2 * std::numbers::inv_pi, RealFormat<T>::rounder)) {
    constexpr auto& parts = Fitted<T>::half_pi;
    const Lanes<T> n = turns_ - RealFormat<T>::rounder;
    const Lanes<T> first = fma(n, -parts[0], angle);
    const Lanes<T> second = fma(n, -parts[1], first);
    const Lanes<T> third = fma(n, -parts[2], second);
    // The products are exact, so what the last two differences lost can be recovered. Only the
    // tangent, which is a quotient of two series, needs that.
    const Lanes<T> lost = fma(n, -parts[1], first - second) + fma(n, -parts[2], second - third);
    rest_ = carefully ? third + fma(n, -parts[3], lost) : fma(n, -parts[3], third);
  }

  /// The sine of the whole angle, `more` quarter turns on.
  [[nodiscard]] WEFT_LANES_FUNCTION Lanes<T> sine(int more) const {
    const Lanes<T> turns = more == 0 ? turns_ : turns_ + more;
    return times_sign(where(signbit(bit<0>(turns)), cos_of_rest(), sin_of_rest()), bit<1>(turns));
  }

  [[nodiscard]] WEFT_LANES_FUNCTION Lanes<T> tangent() const {
    const Mask<T> odd = signbit(bit<0>(turns_));
    const Lanes<T> sine = sin_of_rest();
    const Lanes<T> cosine = cos_of_rest();
    return where(odd, -cosine, sine) / where(odd, sine, cosine);
  }

 private:
  /// One bit of a count of turns, moved to the sign's place.
  template <int Place>
  WEFT_LANES_FUNCTION static Lanes<T> bit(Lanes<T> turns) {
    using Bits = hwy::MakeUnsigned<T>;
    const Lanes<Bits> moved =
        hn::ShiftLeft<8 * sizeof(T) - 1 - Place>(turns.template bits_as<Bits>().raw);
    return moved.template bits_as<T>();
  }

  [[nodiscard]] WEFT_LANES_FUNCTION Lanes<T> sin_of_rest() const {
    const Lanes<T> square = rest_ * rest_;
    return fma(rest_ * square, polynomial(square, Fitted<T>::sin), rest_);
  }

  [[nodiscard]] WEFT_LANES_FUNCTION Lanes<T> cos_of_rest() const {
    const Lanes<T> square = rest_ * rest_;
    return fma(square, polynomial(square, Fitted<T>::cos), 1);
  }

  /// With `rounder` added, so that the count is in the low bits.
  Lanes<T> turns_;
  Lanes<T> rest_;
};

template <class T>
HWY_INLINE Lanes<T> sin(Lanes<T> x) {
  return except_in(
      abs(x) > ReducedAngle<T>::limit, times_sign(ReducedAngle(abs(x)).sine(0), x),
      [](T angle) { return std::sin(angle); }, x);
}

template <class T>
HWY_INLINE Lanes<T> cos(Lanes<T> x) {
  return except_in(
      abs(x) > ReducedAngle<T>::limit, ReducedAngle(abs(x)).sine(1),
      [](T angle) { return std::cos(angle); }, x);
}

template <class T>
HWY_INLINE Lanes<T> tan(Lanes<T> x) {
  return except_in(
      abs(x) > ReducedAngle<T>::limit, times_sign(ReducedAngle(abs(x), true).tangent(), x),
      [](T angle) { return std::tan(angle); }, x);
}

/// `turns * pi / 2 - angle`, for 1 or 2 turns, with more of pi than one number holds.
template <class T>
HWY_INLINE Lanes<T> quarter_turns_less(int turns, Lanes<T> angle) {
  constexpr long double exact = std::numbers::pi_v<long double> / 2;
  constexpr auto high = static_cast<T>(exact);
  constexpr auto low = static_cast<T>(exact - high);
  return turns * high - angle + turns * low;
}

/// The arcsine of `x` up to 1/2. Above that, half of its arccosine, which has no steep end.
template <class T>
HWY_INLINE Lanes<T> folded_asin(Lanes<T> x) {
  const Lanes<T> square = where(x > 0.5, (1 - x) * 0.5, x * x);
  const Lanes<T> sine = where(x > 0.5, sqrt(square), x);
  return fma(sine * square, polynomial(square, Fitted<T>::asin), sine);
}

template <class T>
HWY_INLINE Lanes<T> asin(Lanes<T> x) {
  const Lanes<T> angle = folded_asin(abs(x));
  return times_sign(where(abs(x) > 0.5, quarter_turns_less(1, 2 * angle), angle), x);
}

template <class T>
HWY_INLINE Lanes<T> acos(Lanes<T> x) {
  const Lanes<T> angle = folded_asin(abs(x));
  const Lanes<T> near_an_end = where(x < 0, quarter_turns_less(2, 2 * angle), 2 * angle);
  return where(abs(x) > 0.5, near_an_end, quarter_turns_less(1, times_sign(angle, x)));
}

/// The arctangent of `rise / run`, where neither is negative.
template <class T>
HWY_INLINE Lanes<T> first_quadrant_atan(Lanes<T> rise, Lanes<T> run) {
  const Mask<T> steep = rise > run;
  const Lanes<T> slope = where(steep, run, rise) / where(steep, rise, run);
  const Lanes<T> square = slope * slope;
  const Lanes<T> angle = fma(slope * square, polynomial(square, Fitted<T>::atan), slope);
  return where(steep, quarter_turns_less(1, angle), angle);
}

template <class T>
HWY_INLINE Lanes<T> atan(Lanes<T> x) {
  return times_sign(first_quadrant_atan<T>(abs(x), 1), x);
}

template <class T>
HWY_INLINE Lanes<T> atan2(Lanes<T> y, Lanes<T> x) {
  // Two zeros or two infinities have no quotient.
  const Lanes<T> angle = where(abs(y) == abs(x), where(x == 0, 0, std::numbers::pi / 4),
                               first_quadrant_atan(abs(y), abs(x)));
  return times_sign(where(signbit(x), quarter_turns_less(2, angle), angle), y);
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
