#pragma once

#include <cstdint>

#include "backends/cpu/gemm/microkernel.h"
#include "core/packings.h"

namespace weft::cpu {

/// `c = a b + bias`, or `c += alpha * a b`. No size is 0.
template <class T>
struct Gemm {
  int64_t rows;
  int64_t columns;
  int64_t depth;
  Matrix<T> a;
  Matrix<T> b;
  /// Contiguous.
  T* c;
  bool accumulates = false;
  T alpha = 1;
  /// One value per column, or null.
  const T* bias = nullptr;
  /// Set if `b` is frozen.
  Packings* packings = nullptr;
  /// Whether `a`, `b` and `depth` are in pairs of bfloat16, for `Microkernel::multiply_pairs`.
  bool in_pairs = false;

  /// Writes one element of `c`, given that of `a b`.
  void finish(int64_t row, int64_t column, T sum) const {
    T& to = c[row * columns + column];
    to = (accumulates ? to : (bias != nullptr ? bias[column] : 0)) + alpha * sum;
  }
};

template <class T>
void gemm(const Gemm<T>& problem);

}  // namespace weft::cpu
