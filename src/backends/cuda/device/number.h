#pragma once

#include <cuda_runtime.h>

#include <limits>
#include <type_traits>

#include "backends/cuda/device/reduce.h"

// The arithmetic that the elementwise table is written in, for one number. Each function has the
// meaning of its namesake in cpu/simd/: integers wrap, and nothing traps.
namespace weft::cuda::arithmetic {

/// What a comparison gives. It keeps `T`, so that `where(a > 0, 1, 0)` knows its type.
template <class T>
struct Truth {
  bool holds;

  __device__ friend Truth operator&(Truth a, Truth b) { return {a.holds && b.holds}; }
  __device__ friend Truth operator|(Truth a, Truth b) { return {a.holds || b.holds}; }
  __device__ friend Truth operator^(Truth a, Truth b) { return {a.holds != b.holds}; }
};

template <class T>
struct Number {
  static constexpr bool is_real = std::is_floating_point_v<T>;

  T raw;

  template <class Plain>
    requires std::is_arithmetic_v<Plain>
  __device__ Number(Plain value) : raw(static_cast<T>(value)) {}
  __device__ Number(Truth<T> truth) : raw(truth.holds ? 1 : 0) {}

  __device__ friend Number operator+(Number a, Number b) { return Sum()(a.raw, b.raw); }
  __device__ friend Number operator*(Number a, Number b) { return Product()(a.raw, b.raw); }
  __device__ friend Number operator/(Number a, Number b) { return a.raw / b.raw; }
  __device__ friend Number operator-(Number a, Number b) { return a + -b; }
  __device__ friend Number operator-(Number a) {
    if constexpr (is_real) {
      return -a.raw;
    } else {
      return 0 - static_cast<uint64_t>(a.raw);
    }
  }
  __device__ friend Number fma(Number a, Number b, Number c) {
    if constexpr (is_real) {
      return ::fma(a.raw, b.raw, c.raw);
    } else {
      return a * b + c;
    }
  }

  __device__ friend Number operator&(Number a, Number b) { return a.raw & b.raw; }
  __device__ friend Number operator|(Number a, Number b) { return a.raw | b.raw; }
  __device__ friend Number operator^(Number a, Number b) { return a.raw ^ b.raw; }

  /// A count that is negative, or past the width, moves every bit out.
  __device__ friend Number operator<<(Number a, Number count) {
    return is_shift(count) ? static_cast<uint64_t>(a.raw) << count.raw : 0;
  }
  __device__ friend Number operator>>(Number a, Number count) {
    return a.raw >> (is_shift(count) ? count.raw : std::numeric_limits<T>::digits);
  }

  __device__ friend Truth<T> operator==(Number a, Number b) { return {a.raw == b.raw}; }
  __device__ friend Truth<T> operator!=(Number a, Number b) { return {a.raw != b.raw}; }
  __device__ friend Truth<T> operator<(Number a, Number b) { return {a.raw < b.raw}; }
  __device__ friend Truth<T> operator>(Number a, Number b) { return {a.raw > b.raw}; }
  __device__ friend Truth<T> operator<=(Number a, Number b) { return {a.raw <= b.raw}; }
  __device__ friend Truth<T> operator>=(Number a, Number b) { return {a.raw >= b.raw}; }

  /// NaN if either is.
  __device__ friend Number maximum(Number a, Number b) { return Largest()(a.raw, b.raw); }
  __device__ friend Number minimum(Number a, Number b) { return Smallest()(a.raw, b.raw); }
  /// `x` if either is NaN.
  __device__ friend Number at_least(Number x, Number low) { return x.raw < low.raw ? low : x; }
  /// Where the bounds cross, `high` wins.
  __device__ friend Number clamp(Number x, Number low, Number high) {
    return minimum(high, maximum(low, x));
  }

 private:
  static __device__ bool is_shift(Number count) {
    return count.raw >= 0 && count.raw <= std::numeric_limits<T>::digits;
  }
};

template <class T>
__device__ Number<T> where(Truth<T> truth, std::type_identity_t<Number<T>> yes,
                           std::type_identity_t<Number<T>> no) {
  return truth.holds ? yes : no;
}

template <class T>
__device__ Number<T> abs(Number<T> x) {
  if constexpr (Number<T>::is_real) {
    return ::fabs(x.raw);
  } else {
    return where(x < 0, -x, x);
  }
}

template <class T>
__device__ Truth<T> isnan(Number<T> x) {
  return {is_nan(x.raw)};
}
template <class T>
__device__ Truth<T> isfinite(Number<T> x) {
  return abs(x) <= std::numeric_limits<T>::max();
}
template <class T>
__device__ Truth<T> isinf(Number<T> x) {
  return abs(x) > std::numeric_limits<T>::max();
}

}  // namespace weft::cuda::arithmetic
