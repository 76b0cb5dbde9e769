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
};

template <class T>
void gemm(const Gemm<T>& problem);

/// With this few rows, each element of B is used too little to be worth packing.
inline constexpr int64_t few_rows = 4;

/// Whether each element of the product is best computed as a dot product of two contiguous runs.
template <class T>
[[nodiscard]] bool goes_by_dots(int64_t rows, Matrix<T> a, Matrix<T> b) {
  return rows <= few_rows && a.column_step == 1 && b.row_step == 1;
}

}  // namespace weft::cpu
