// Quotients that are rounded towards zero, and what they leave.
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

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
