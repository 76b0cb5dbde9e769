// Quotients that are rounded to whole numbers, and what they leave.
#if defined(WEFT_SIMD_DIVISION_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_SIMD_DIVISION_H
#undef WEFT_SIMD_DIVISION_H
#else
#define WEFT_SIMD_DIVISION_H
#endif

#include <cmath>

#include "backends/cpu/simd/numbers.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

/// Never traps: an integer's overflow wraps, and its quotient by zero means nothing.
template <class T>
HWY_INLINE Lanes<T> div_trunc(Lanes<T> a, Lanes<T> b) {
  if constexpr (Lanes<T>::is_real) {
    return trunc(a / b);
  } else {
    // float64 divides int32 exactly, and unlike integer division it has a vector instruction.
    using Exact = std::conditional_t<sizeof(T) == 4, double, T>;
    const auto divide = [](Exact x, Exact y) { return static_cast<T>(x / y); };
    return where(b == -1, -a, per_lane(divide, a, where((b == 0) | (b == -1), 1, b)));
  }
}

/// Exact, and with the sign of `a`.
template <class T>
HWY_INLINE Lanes<T> fmod(Lanes<T> a, Lanes<T> b) {
  [[maybe_unused]] const auto by_libm = [](T x, T y) { return static_cast<T>(std::fmod(x, y)); };
  if constexpr (std::is_integral_v<T>) {
    return a - div_trunc(a, b) * b;
  } else if constexpr (std::is_same_v<T, float>) {
    // While the quotient is short, float64 holds its product with the divisor.
    const Lanes<T> left = in_float64(
        [](Lanes<double> x, Lanes<double> y) HWY_ATTR { return x - trunc(x / y) * y; }, a, b);
    const Mask<T> is_short = (abs(a) < abs(b) * 0x1p28) & isfinite(b);
    return except_in(!is_short, copysign(left, a), by_libm, a, b);
  } else {
    return per_lane(by_libm, a, b);
  }
}

/// Whether a division by `b` that left this remainder was rounded up, on its way towards zero.
template <class T>
HWY_INLINE Mask<T> was_rounded_up(Lanes<T> left, Lanes<T> b) {
  return (left != 0) & ((left < 0) ^ (b < 0));
}

/// With the sign of `b`, unless it is zero.
template <class T>
HWY_INLINE Lanes<T> remainder(Lanes<T> a, Lanes<T> b) {
  const Lanes<T> left = fmod(a, b);
  return where(was_rounded_up(left, b), left + b, left);
}

template <class T>
HWY_INLINE Lanes<T> div_floor(Lanes<T> a, Lanes<T> b) {
  if constexpr (Lanes<T>::is_real) {
    // `floor(a / b)` would be one too high where the quotient rounds up to a whole number.
    const Lanes<T> left = fmod(a, b);
    const Lanes<T> nearly_whole = (a - left) / b - where(was_rounded_up(left, b), 1, 0);
    const Lanes<T> below = floor(nearly_whole);
    const Lanes<T> whole = where(nearly_whole - below > 0.5, below + 1, below);
    return where(b == 0, a / b, copysign(whole, a ^ b));
  } else {
    const Lanes<T> quotient = div_trunc(a, b);
    return quotient - where(was_rounded_up(a - quotient * b, b), 1, 0);
  }
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
