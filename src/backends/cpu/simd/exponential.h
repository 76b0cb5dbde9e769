// exp and log over the whole range of float32 and float64; Highway's hold on part of it only.
#if defined(WEFT_SIMD_EXPONENTIAL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_SIMD_EXPONENTIAL_H
#undef WEFT_SIMD_EXPONENTIAL_H
#else
#define WEFT_SIMD_EXPONENTIAL_H
#endif

#include <array>
#include <bit>
#include <numbers>

#include "backends/cpu/simd/lanes.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

template <class T>
struct RealFormat {
  using Bits = hwy::MakeSigned<T>;
  static constexpr bool single = std::is_same_v<T, float>;
  static constexpr int fraction_bits = std::numeric_limits<T>::digits - 1;
  static constexpr int bias = std::numeric_limits<T>::max_exponent - 1;
  static constexpr T infinity = std::numeric_limits<T>::infinity();
  /// Adding this rounds a small value to an integer, which is left in the low bits.
  static constexpr T rounder = static_cast<T>(Bits{3} << (fraction_bits - 1));
  /// log(2) in two parts. The first is short enough that its multiples by an exponent are exact.
  static constexpr T ln2_high = static_cast<T>(single ? 0x1.62ep-1 : 0x1.62e42feep-1);
  static constexpr T ln2_low =
      static_cast<T>(single ? 0x1.0bfbe8e7bcd5ep-15 : 0x1.a39ef35793c76p-33);
};

/// The first `Count` coefficients of a power series, from `coefficient(k)`.
template <class T, size_t Count>
consteval std::array<T, Count> series(auto coefficient) {
  std::array<T, Count> terms{};
  for (size_t k = 0; k < Count; ++k) terms[k] = static_cast<T>(coefficient(static_cast<int>(k)));
  return terms;
}

constexpr long double inverse_factorial(int n) { return n == 0 ? 1 : inverse_factorial(n - 1) / n; }

/// `terms[0] + terms[1] * x + ...`
template <class T, size_t Count>
HWY_INLINE Lanes<T> polynomial(Lanes<T> x, const std::array<T, Count>& terms) {
  // The small terms go in pairs, which halves their chain of dependent steps. The two largest
  // decide the rounding error, and go one at a time.
  const Lanes<T> square = x * x;
  Lanes<T> total = terms[Count - 1];
  size_t left = Count - 1;
  if (Count % 2 == 0) total = fma(total, x, terms[--left]);
#pragma GCC unroll 16
  for (; left >= 4; left -= 2) total = fma(total, square, fma(x, terms[left - 1], terms[left - 2]));
#pragma GCC unroll 2
  for (; left > 0; --left) total = fma(total, x, terms[left - 1]);
  return total;
}

/// 2 to the power of `exponent`, which must give a normal number.
template <class T>
HWY_INLINE Lanes<T> power_of_two(Lanes<typename RealFormat<T>::Bits> exponent) {
  using F = RealFormat<T>;
  return hn::BitCast(typename Lanes<T>::Tag(),
                     hn::ShiftLeft<F::fraction_bits>((exponent + F::bias).raw));
}

/// The integer that adding `rounder` has left in the low bits.
template <class T>
HWY_INLINE Lanes<typename RealFormat<T>::Bits> integer_in(Lanes<T> rounded) {
  using Bits = typename RealFormat<T>::Bits;
  return rounded.template bits_as<Bits>() - std::bit_cast<Bits>(RealFormat<T>::rounder);
}

/// The low bits of `rounded`, moved to the exponent's place.
template <class T>
HWY_INLINE Lanes<T> as_exponent(Lanes<T> rounded) {
  const auto bits = rounded.template bits_as<hwy::MakeUnsigned<T>>();
  return hn::BitCast(typename Lanes<T>::Tag(),
                     hn::ShiftLeft<RealFormat<T>::fraction_bits>(bits.raw));
}

/// `x` times 2 to the power of `integer_in(rounded)`.
template <class T>
HWY_INLINE Lanes<T> times_power_of_two(Lanes<T> x, Lanes<T> rounded) {
#if HWY_TARGET == HWY_AVX3
  // Highway lacks this instruction. The masked form is the one that GCC 12 does not warn about.
  const Lanes<T> n = rounded - RealFormat<T>::rounder;
  if constexpr (RealFormat<T>::single) {
    return typename Lanes<T>::Raw{_mm512_maskz_scalef_ps(0xFFFF, x.raw.raw, n.raw.raw)};
  } else {
    return typename Lanes<T>::Raw{_mm512_maskz_scalef_pd(0xFF, x.raw.raw, n.raw.raw)};
  }
#else
  // Two factors, since the power itself may be out of range while the result is not.
  using Bits = Lanes<hwy::MakeUnsigned<T>>;
  const Bits both = rounded.template bits_as<hwy::MakeUnsigned<T>>() + 2 * RealFormat<T>::bias;
  const Bits half = hn::ShiftRight<1>(both.raw);
  return x * as_exponent(half.template bits_as<T>()) *
         as_exponent((both - half).template bits_as<T>());
#endif
}

/// exp(x) = 2^n exp(r), with |r| <= log(2) / 2.
template <class T>
struct ExpParts {
  /// `n` plus the rounder.
  Lanes<T> rounded;
  Lanes<T> r;
};

template <class T>
HWY_INLINE ExpParts<T> reduced_by_ln2(Lanes<T> x, T rounder) {
  using F = RealFormat<T>;
  const Lanes<T> rounded = fma(x, std::numbers::log2e_v<T>, rounder);
  const Lanes<T> n = rounded - rounder;
  return {rounded, fma(n, -F::ln2_low, fma(n, -F::ln2_high, x))};
}

template <class T>
HWY_INLINE Lanes<T> exp(Lanes<T> x) {
  using F = RealFormat<T>;
  // Past this the result is 0 or infinity.
  constexpr T limit = F::single ? 105 : 746;
  x = at_least(at_most(x, limit), -limit);

  const auto [rounded, r] = reduced_by_ln2(x, F::rounder);
  static constexpr auto terms = series<T, (F::single ? 8 : 14)>(inverse_factorial);
  return times_power_of_two(polynomial(r, terms), rounded);
}

/// `exp` in fewer steps, for an `x` that is not much above 0.
template <class T>
HWY_INLINE Lanes<T> exp_of_negative(Lanes<T> x) {
  using F = RealFormat<T>;
  // The series is scaled down and the power up, so one product reaches the subnormal results.
  constexpr int lift = 64;
  static constexpr auto terms =
      series<T, (F::single ? 8 : 14)>([](int k) { return inverse_factorial(k) * 0x1p-64L; });
  const auto [rounded, r] = reduced_by_ln2(x, F::rounder + F::bias + lift);
  const Mask<T> vanishes = x < (F::single ? -105 : -746);
  return hn::IfThenZeroElse(vanishes.raw, (polynomial(r, terms) * as_exponent(rounded)).raw);
}

/// The bits of `1 + exp(x)` in fewer steps, since a tiny power would be lost in the sum anyway.
template <class T>
HWY_INLINE Lanes<T> one_plus_exp(Lanes<T> x) {
  using F = RealFormat<T>;
  x = at_least(at_most(x, T{F::single ? 89 : 710}), T{-64});
  // The series is doubled and the power halved, so that the power itself never overflows.
  static constexpr auto terms =
      series<T, (F::single ? 8 : 14)>([](int k) { return 2 * inverse_factorial(k); });
  const auto [rounded, r] = reduced_by_ln2(x, F::rounder + F::bias - 1);
  return fma(polynomial(r, terms), as_exponent(rounded), 1);
}

/// log(x) = n log(2) + f - correction, where `n` and `f` are exact and `correction` is small.
template <class T>
struct LogParts {
  Lanes<T> n;
  Lanes<T> f;
  Lanes<T> correction;
};

/// For a positive and finite `x`.
template <class T>
HWY_INLINE LogParts<T> log_parts(Lanes<T> x) {
  using F = RealFormat<T>;
  using Bits = typename F::Bits;
  const Mask<T> subnormal = x < std::numeric_limits<T>::min();
  const Lanes<T> normal = where(subnormal, x * (Bits{1} << F::fraction_bits), x);

  // x = 2^n (1 + f), with 1 + f between sqrt(1/2) and sqrt(2).
  const Lanes<Bits> bits = normal.template bits_as<Bits>();
  const Lanes<Bits> exponent = hn::ShiftRight<F::fraction_bits>(
      (bits - std::bit_cast<Bits>(std::numbers::sqrt2_v<T> / 2)).raw);
  const Lanes<T> f =
      (bits - Lanes<Bits>(hn::ShiftLeft<F::fraction_bits>(exponent.raw))).template bits_as<T>() - 1;
  const Lanes<T> n = (exponent + std::bit_cast<Bits>(F::rounder)).template bits_as<T>() -
                     F::rounder - where(subnormal, F::fraction_bits, 0);

  // log(1 + f) = 2 atanh(s), arranged as f less a small correction so that little is rounded.
  const Lanes<T> s = f / (f + 2);
  static constexpr auto terms =
      series<T, (F::single ? 4 : 10)>([](int k) { return 2.0L / (2 * k + 3); });
  return {n, f, s * (f - s * s * polynomial(s * s, terms))};
}

/// `result` where `x` is positive and finite, and elsewhere what a logarithm in any base gives.
template <class T>
HWY_INLINE Lanes<T> with_log_limits(Lanes<T> x, Lanes<T> result) {
  using F = RealFormat<T>;
  const Lanes<T> special =
      where(x == 0, -F::infinity, where(x > 0, x, std::numeric_limits<T>::quiet_NaN()));
  return where((x > 0) & (x < F::infinity), result, special);
}

template <class T>
HWY_INLINE Lanes<T> log(Lanes<T> x) {
  using F = RealFormat<T>;
  const auto [n, f, correction] = log_parts(x);
  return with_log_limits(x, fma(n, F::ln2_high, f - fma(n, -F::ln2_low, correction)));
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
