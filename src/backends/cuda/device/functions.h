#pragma once

#include <numbers>

#include "backends/cuda/device/number.h"
#include "dispatch/elementwise_table.h"

// The functions that the elementwise table calls.
namespace weft::cuda::arithmetic {

// CUDA's own. The long ones are called instead of copied into each element of a batch.

#define WEFT_FROM_CUDA(name, cuda_name, attribute)                     \
  template <class T, class... Others>                                  \
  attribute __device__ Number<T> name(Number<T> x, Others... others) { \
    return ::cuda_name(x.raw, others.raw...);                          \
  }
#define WEFT_SHORT(name) WEFT_FROM_CUDA(name, name, )
#define WEFT_LONG(name) WEFT_FROM_CUDA(name, name, [[gnu::noinline]])

WEFT_SHORT(ceil)
WEFT_SHORT(floor)
WEFT_SHORT(trunc)
WEFT_FROM_CUDA(round, rint, )
WEFT_FROM_CUDA(round_away, round, )
WEFT_SHORT(sqrt)
WEFT_SHORT(exp)
WEFT_SHORT(exp2)
WEFT_SHORT(expm1)
WEFT_SHORT(log)
WEFT_SHORT(log1p)
WEFT_SHORT(tanh)
WEFT_SHORT(erf)
WEFT_LONG(log2)
WEFT_LONG(log10)
WEFT_LONG(sin)
WEFT_LONG(cos)
WEFT_LONG(tan)
WEFT_LONG(asin)
WEFT_LONG(acos)
WEFT_LONG(atan)
WEFT_LONG(atan2)
WEFT_LONG(sinh)
WEFT_LONG(cosh)
WEFT_LONG(asinh)
WEFT_LONG(acosh)
WEFT_LONG(atanh)
WEFT_LONG(hypot)

#undef WEFT_LONG
#undef WEFT_SHORT
#undef WEFT_FROM_CUDA

/// For integers, a negative power is rounded towards zero.
template <class T>
[[gnu::noinline]] __device__ Number<T> pow(Number<T> base, Number<T> exponent) {
  if constexpr (Number<T>::is_real) {
    return ::pow(base.raw, exponent.raw);
  } else {
    if (exponent.raw < 0 && base.raw != 1 && base.raw != -1) return 0;
    Number<T> result = 1;
    for (T bits = exponent.raw < 0 ? exponent.raw & 1 : exponent.raw; bits != 0; bits /= 2) {
      if (bits % 2 != 0) result = result * base;
      base = base * base;
    }
    return result;
  }
}

/// Measured from the nearer end, so that it is exact at both.
template <class T>
__device__ Number<T> lerp(Number<T> start, Number<T> end, Number<T> weight) {
  const Truth<T> early = abs(weight) < 0.5;
  return fma(where(early, weight, weight - 1), end - start, where(early, start, end));
}

// Quotients that are rounded to whole numbers, and what they leave.

template <class T>
[[gnu::noinline]] __device__ Number<T> div_trunc(Number<T> a, Number<T> b) {
  if constexpr (Number<T>::is_real) {
    return trunc(a / b);
  } else {
    return b.raw == -1 ? -a : a / where(b == 0, 1, b);
  }
}

template <class T>
[[gnu::noinline]] __device__ Number<T> fmod(Number<T> a, Number<T> b) {
  if constexpr (Number<T>::is_real) {
    return ::fmod(a.raw, b.raw);
  } else {
    return a - div_trunc(a, b) * b;
  }
}

/// Whether a division by `b` that left this remainder was rounded up, on its way towards zero.
template <class T>
__device__ Truth<T> was_rounded_up(Number<T> left, Number<T> b) {
  return (left != 0) & ((left < 0) ^ (b < 0));
}

template <class T>
__device__ Number<T> remainder(Number<T> a, Number<T> b) {
  const Number<T> left = fmod(a, b);
  return where(was_rounded_up(left, b), left + b, left);
}

template <class T>
[[gnu::noinline]] __device__ Number<T> div_floor(Number<T> a, Number<T> b) {
  const Number<T> left = fmod(a, b);
  if constexpr (Number<T>::is_real) {
    // `floor(a / b)` would be one too high where the quotient rounds up to a whole number.
    const Number<T> nearly_whole = (a - left) / b - was_rounded_up(left, b);
    const Number<T> below = floor(nearly_whole);
    const Number<T> whole = where(nearly_whole - below > 0.5, below + 1, below);
    return where(b == 0, a / b, ::copysign(whole.raw, (a / b).raw));
  } else {
    return div_trunc(a, b) - was_rounded_up(left, b);
  }
}

// The activations, and their slopes.

template <class T>
__device__ Number<T> log1pexp(Number<T> x) {
  return where(x > 0, x, 0) + log1p(exp(-abs(x)));
}

template <class T>
__device__ Number<T> sigmoid(Number<T> x) {
  // Never large, so that the smallest results are not lost to an overflow.
  const Number<T> e = exp(-abs(x));
  return where(x < 0, e, 1) / (1 + e);
}

template <class T>
__device__ Number<T> normal_cdf(Number<T> x) {
  return fma(erf(x * (std::numbers::sqrt2 / 2)), 0.5, 0.5);
}

/// `x * sigmoid(gate)`
template <class T>
__device__ Number<T> gated(Number<T> x, Number<T> gate) {
  return x / (1 + exp(-gate));
}

/// The slope of `gated` in `x`, given the gate's own.
template <class T>
__device__ Number<T> gated_slope(Number<T> x, Number<T> gate,
                                 std::type_identity_t<Number<T>> slope) {
  const Number<T> s = sigmoid(gate);
  return s * fma(x * (1 - s), slope, 1);
}

template <class T>
__device__ Number<T> gelu_gate(Number<T> x) {
  return x * fma(x * x, gelu_cubic, gelu_linear);
}

template <class T>
__device__ Number<T> gelu_tanh_slope(Number<T> x) {
  return gated_slope(x, gelu_gate(x), fma(x * x, 3 * gelu_cubic, gelu_linear));
}

/// tanh(log1pexp(x)), from one exponential.
template <class T>
__device__ Number<T> mish_gate(Number<T> x) {
  const Number<T> e = exp(minimum(21, x));
  const Number<T> n = e * (e + 2);
  return n / (n + 2);
}

template <class T>
__device__ Number<T> mish_slope(Number<T> x) {
  const Number<T> t = mish_gate(x);
  return fma(x * sigmoid(x), fma(-t, t, 1), t);
}

}  // namespace weft::cuda::arithmetic
