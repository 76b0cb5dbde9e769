// sigmoid and erf, which the activations are built on.
#if defined(WEFT_SIMD_ACTIVATIONS_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_SIMD_ACTIVATIONS_H
#undef WEFT_SIMD_ACTIVATIONS_H
#else
#define WEFT_SIMD_ACTIVATIONS_H
#endif

#include "backends/cpu/simd/fitted.h"
#include "backends/cpu/simd/powers.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

template <class T>
HWY_INLINE Lanes<T> sigmoid(Lanes<T> x) {
  // Never large, so that the smallest results are not lost to an overflow.
  const Lanes<T> e = exp_of_negative(-abs(x));
  return where(x < 0, e, 1) / (1 + e);
}

template <class T>
HWY_INLINE Lanes<T> erf(Lanes<T> x) {
  const Lanes<T> a = at_most(abs(x), Fitted<T>::erf_limit);
  const Lanes<T> centre = fma(a, polynomial(a * a, Fitted<T>::erf), a);
  const Lanes<T> tail = 1 - exp(polynomial(a - 1, Fitted<T>::log_erfc));
  return times_sign(where(a < 1, centre, tail), x);
}

/// It gives 1 for a NaN, which the formulas bring back through another factor.
template <class T>
HWY_INLINE Lanes<T> normal_cdf(Lanes<T> x) {
  using F = RealFormat<T>;
  const Lanes<T> a = abs(x);
  const Lanes<T> log_tail = polynomial(a, Fitted<T>::log_tail);
  const Lanes<T> rounded = log_tail + F::rounder;
  const Lanes<T> rest = log_tail - (rounded - F::rounder);
  // The power is always a normal number, so its exponent is simply added.
  using Bits = std::make_unsigned_t<typename F::Bits>;
  const Lanes<Bits> exponent = as_exponent(rounded).template bits_as<Bits>();
  const Lanes<T> fraction = fma(rest, polynomial(rest, Fitted<T>::exp2), 1);
  const Lanes<T> power = (fraction.template bits_as<Bits>() + exponent).template bits_as<T>();
  const Lanes<T> tail = hn::IfThenElseZero((a < T{1.5} * Fitted<T>::erf_limit).raw, power.raw);
  return where(x < 0, tail, 1 - tail);
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
