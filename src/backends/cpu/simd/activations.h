// sigmoid and erf, the activations that are built on them, and their slopes.
#if defined(WEFT_SIMD_ACTIVATIONS_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_SIMD_ACTIVATIONS_H
#undef WEFT_SIMD_ACTIVATIONS_H
#else
#define WEFT_SIMD_ACTIVATIONS_H
#endif

#include "backends/cpu/simd/fitted.h"
#include "backends/cpu/simd/powers.h"
#include "dispatch/elementwise_table.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

template <class T>
HWY_INLINE Lanes<T> sigmoid(Lanes<T> x) {
  // Never large, so that the smallest results are not lost to an overflow.
  const Lanes<T> e = exp(-abs(x));
  return where(x < 0, e, 1) / (1 + e);
}

template <class T>
HWY_INLINE Lanes<T> erf(Lanes<T> x) {
  const Lanes<T> a = minimum<T>(Fitted<T>::erf_limit, abs(x));
  const Lanes<T> centre = fma(a, polynomial(a * a, Fitted<T>::erf), a);
  const Lanes<T> tail = 1 - exp(polynomial(a - 1, Fitted<T>::log_erfc));
  return times_sign(where(a < 1, centre, tail), x);
}

template <class T>
HWY_INLINE Lanes<T> normal_cdf(Lanes<T> x) {
  return fma(erf(x * (std::numbers::sqrt2 / 2)), 0.5, 0.5);
}

/// `x * sigmoid(gate)`
template <class T>
HWY_INLINE Lanes<T> gated(Lanes<T> x, Lanes<T> gate) {
  return x / (1 + exp(-gate));
}

/// The slope of `gated` in `x`, given the gate's own.
template <class T>
HWY_INLINE Lanes<T> gated_slope(Lanes<T> x, Lanes<T> gate, std::type_identity_t<Lanes<T>> slope) {
  const Lanes<T> s = sigmoid(gate);
  return s * fma(x * (1 - s), slope, 1);
}

template <class T>
HWY_INLINE Lanes<T> gelu_gate(Lanes<T> x) {
  return x * fma(x * x, gelu_cubic, gelu_linear);
}

template <class T>
HWY_INLINE Lanes<T> gelu_tanh_slope(Lanes<T> x) {
  return gated_slope(x, gelu_gate(x), fma(x * x, 3 * gelu_cubic, gelu_linear));
}

/// tanh(log1pexp(x)), from one exponential.
template <class T>
HWY_INLINE Lanes<T> mish_gate(Lanes<T> x) {
  const Lanes<T> e = exp(minimum<T>(21, x));
  const Lanes<T> n = e * (e + 2);
  return n / (n + 2);
}

template <class T>
HWY_INLINE Lanes<T> mish_slope(Lanes<T> x) {
  const Lanes<T> t = mish_gate(x);
  return fma(x * sigmoid(x), fma(-t, t, 1), t);
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
