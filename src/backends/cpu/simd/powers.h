// The relatives of exp and log: other bases, powers, and the hyperbolic functions.
#if defined(WEFT_SIMD_POWERS_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_SIMD_POWERS_H
#undef WEFT_SIMD_POWERS_H
#else
#define WEFT_SIMD_POWERS_H
#endif

#include <cmath>

#include "backends/cpu/simd/exponential.h"
#include "backends/cpu/simd/numbers.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

/// Below this, a function that starts as `x + O(x^2)` rounds to `x`.
template <class T>
inline constexpr T negligible = std::numeric_limits<T>::epsilon() / 4;

template <class T>
HWY_INLINE Lanes<T> exp2(Lanes<T> x) {
  using F = RealFormat<T>;
  constexpr int limit = F::bias + F::fraction_bits + 2;
  x = at_least(at_most(x, limit), -limit);
  const Lanes<T> rounded = x + F::rounder;
  static constexpr auto terms = series<T, (F::single ? 8 : 14)>([](int k) {
    long double term = inverse_factorial(k);
    for (int i = 0; i < k; ++i) term *= std::numbers::ln2_v<long double>;
    return term;
  });
  return times_power_of_two(polynomial(x - (rounded - F::rounder), terms), rounded);
}

/// (exp(x) - 1) / 4, which is still finite where sinh and cosh overflow.
template <class T>
HWY_INLINE Lanes<T> quarter_expm1(Lanes<T> x) {
  using F = RealFormat<T>;
  x = at_least(at_most(x, (F::bias + 2.25) * std::numbers::ln2), -40);

  // exp(x) = 2^n (1 + r_high + rest). The large terms cancel first, while they are exact.
  const Lanes<T> rounded = fma(x, std::numbers::log2e_v<T>, F::rounder);
  const Lanes<T> n = rounded - F::rounder;
  const Lanes<T> r_high = fma(n, -F::ln2_high, x);
  const Lanes<T> r_low = n * -F::ln2_low;
  const Lanes<T> r = r_high + r_low;
  static constexpr auto terms =
      series<T, (F::single ? 7 : 13)>([](int k) { return inverse_factorial(k + 2); });
  const Lanes<T> rest = fma(r * r, polynomial(r, terms), r_low);
  const Lanes<T> scale = power_of_two<T>(integer_in(rounded) - 2);
  return fma(scale, rest, fma(scale, r_high, scale - 0.25));
}

template <class T>
HWY_INLINE Lanes<T> expm1(Lanes<T> x) {
  return where(abs(x) < negligible<T>, x, 4 * quarter_expm1(x));
}

/// The bits to keep of a number so that its product with another such number is exact.
template <class T>
inline constexpr auto upper_half =
    -(typename RealFormat<T>::Bits{1} << (std::numeric_limits<T>::digits + 1) / 2);

/// A constant as its `upper_half` and the rest.
template <class T>
struct Split {
  consteval Split(long double value)
      : high(std::bit_cast<T>(std::bit_cast<typename RealFormat<T>::Bits>(static_cast<T>(value)) &
                              upper_half<T>)),
        low(static_cast<T>(value - high)) {}

  T high;
  T low;
};

/// The logarithm in the base where 2 and e have these logarithms. The large products are exact, so
/// that powers of the base give whole numbers.
template <class T>
HWY_INLINE Lanes<T> log_in_base(Lanes<T> x, Split<T> of_two, Split<T> of_e) {
  const auto [n, f, correction] = log_parts(x);
  const Lanes<T> f_high =
      f & Lanes<typename RealFormat<T>::Bits>(upper_half<T>).template bits_as<T>();
  const Lanes<T> small =
      fma(f - f_high - correction, of_e.high + of_e.low, fma(f_high, of_e.low, n * of_two.low));
  return with_log_limits(x, fma(n, of_two.high, fma(f_high, of_e.high, small)));
}

template <class T>
HWY_INLINE Lanes<T> log2(Lanes<T> x) {
  return log_in_base<T>(x, 1.0L, std::numbers::log2e_v<long double>);
}

template <class T>
HWY_INLINE Lanes<T> log10(Lanes<T> x) {
  constexpr long double of_e = std::numbers::log10e_v<long double>;
  return log_in_base<T>(x, std::numbers::ln2_v<long double> * of_e, of_e);
}

template <class T>
HWY_INLINE Lanes<T> log1p(Lanes<T> x) {
  using F = RealFormat<T>;
  const Lanes<T> sum = 1 + x;
  const auto [n, f, correction] = log_parts(sum);
  // What rounding took from the sum, times the logarithm's slope.
  const Lanes<T> lost = (x - (sum - 1)) / sum;
  const Lanes<T> result = fma(n, F::ln2_high, f - fma(n, -F::ln2_low, correction - lost));
  return where(sum == 1, x, with_log_limits(sum, result));
}

/// Wraps where it overflows. A negative power is rounded towards zero.
template <class T>
constexpr T integer_power(T base, T exponent) {
  if (exponent < 0 && base != 1 && base != -1) return 0;
  uint64_t result = 1;
  auto factor = static_cast<uint64_t>(base);
  for (T bits = exponent < 0 ? exponent & 1 : exponent; bits != 0; bits /= 2) {
    if (bits % 2 != 0) result *= factor;
    factor *= factor;
  }
  return static_cast<T>(result);
}

template <class T>
HWY_INLINE Lanes<T> pow(Lanes<T> a, Lanes<T> b) {
  if constexpr (std::is_integral_v<T>) {
    return per_lane(integer_power<T>, a, b);
  } else if constexpr (std::is_same_v<T, float>) {
    // exp magnifies the error in its argument, which therefore needs more bits than the result.
    const Lanes<T> magnitude = in_float64(
        [](Lanes<double> x, Lanes<double> y) HWY_ATTR { return exp(y * log(x)); }, abs(a), b);
    const Mask<T> whole = trunc(b) == b;
    const Mask<T> odd = whole & (trunc(b * 0.5) * 2 != b);
    const Mask<T> one = (b == 0) | (a == 1) | ((a == -1) & isinf(b));
    const Mask<T> complex = (a < 0) & isfinite(a) & !whole;
    const Lanes<T> real = where(one, 1, where(odd, times_sign(magnitude, a), magnitude));
    return where(complex, std::numeric_limits<T>::quiet_NaN(), real);
  } else {
    return per_lane([](T x, T y) { return std::pow(x, y); }, a, b);
  }
}

template <class T>
HWY_INLINE Lanes<T> hypot(Lanes<T> a, Lanes<T> b) {
  // Very large and very small operands are scaled to where their squares are normal numbers.
  constexpr bool single = RealFormat<T>::single;
  constexpr auto extreme = static_cast<T>(single ? 0x1p50 : 0x1p400);
  constexpr auto factor = static_cast<T>(single ? 0x1p90 : 0x1p700);
  const Lanes<T> size = abs(a) + abs(b);
  const Mask<T> large = size > extreme;
  const Mask<T> small = size < 1 / extreme;
  const Lanes<T> scale = where(large, 1 / factor, where(small, factor, 1));
  const Lanes<T> back = where(large, factor, where(small, 1 / factor, 1));
  const Lanes<T> x = a * scale;
  const Lanes<T> y = b * scale;
  return where(isinf(a) | isinf(b), RealFormat<T>::infinity, sqrt(fma(x, x, y * y)) * back);
}

template <class T>
HWY_INLINE Lanes<T> sinh(Lanes<T> x) {
  const Lanes<T> q = quarter_expm1(abs(x));
  return where(abs(x) < negligible<T>, x, times_sign(fma(0.5, q / (q + 0.25), q + q), x));
}

template <class T>
HWY_INLINE Lanes<T> cosh(Lanes<T> x) {
  const Lanes<T> half_exp = fma(2, quarter_expm1(abs(x)), 0.5);
  return half_exp + 0.25 / half_exp;
}

template <class T>
HWY_INLINE Lanes<T> tanh(Lanes<T> x) {
  using F = RealFormat<T>;
  // Past this the result rounds to 1.
  const Lanes<T> a = at_most(abs(x), F::single ? 10 : 20);

  // With q = (exp(2a) - 1) / 2 = 2^n (p + 1/2) - 1/2, the result is q / (q + 1). One part of log(2)
  // is enough, since the result flattens faster than its multiples lose digits.
  constexpr T rounder = F::rounder + F::bias;
  const Lanes<T> rounded = fma(a, 2 * std::numbers::log2e, rounder);
  const Lanes<T> r = fma(rounded - rounder, -std::numbers::ln2 / 2, a);
  static constexpr auto terms =
      series<T, (F::single ? 6 : 12)>([](int k) { return inverse_factorial(k + 2) * (2 << k); });
  const Lanes<T> p = fma(r * r, polynomial(r, terms), r);
  const Lanes<T> power = as_exponent(rounded);
  const Lanes<T> q = fma(power, p, fma(power, 0.5, -0.5));
  return times_sign(q / (q + 1), x);
}

/// log(2x) where `x` is so large that its square may overflow, and `log1p(otherwise)` elsewhere.
template <class T>
HWY_INLINE Lanes<T> log_of_double_or(Lanes<T> x, Lanes<T> otherwise) {
  const Mask<T> large = x > 1 / negligible<T>;
  return log1p(where(large, x, otherwise)) + where(large, std::numbers::ln2, 0);
}

template <class T>
HWY_INLINE Lanes<T> asinh(Lanes<T> x) {
  const Lanes<T> a = abs(x);
  return times_sign(log_of_double_or(a, a + a * a / (1 + sqrt(fma(a, a, 1)))), x);
}

template <class T>
HWY_INLINE Lanes<T> acosh(Lanes<T> x) {
  const Lanes<T> t = where(x < 1, std::numeric_limits<T>::quiet_NaN(), x - 1);
  return log_of_double_or(x, t + sqrt(fma(t, t, t + t)));
}

template <class T>
HWY_INLINE Lanes<T> atanh(Lanes<T> x) {
  const Lanes<T> a = where(abs(x) > 1, std::numeric_limits<T>::quiet_NaN(), abs(x));
  return times_sign(0.5 * log1p(2 * (a + a * a / (1 - a))), x);
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
