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

WEFT_SHORT(copysign)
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

// Quotients that are rounded towards zero, and what they leave.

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

// What the activations are built on.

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

#define WEFT_COMPOUND __device__
#include "dispatch/compound_functions.h"

}  // namespace weft::cuda::arithmetic
