#pragma once

#include <cstdint>

#include "backends/cpu/gemm/microkernel.h"
#include "dispatch/backend.h"

namespace weft::cpu {

/// One thread's piece of a pairwise kernel: `c(i, j)` from row `i` of `a` and column `j` of `b`.
template <class T>
struct Patch {
  /// Enough rows to repay packing `b`.
  static constexpr int64_t most_rows = 128;
  static constexpr int64_t most_columns = 64;

  int64_t rows;
  int64_t columns;
  int64_t depth;
  Matrix<T> a;
  Matrix<T> b;
  T* c;
  int64_t row_step;
  int64_t column_step;
  /// The order of a distance.
  T p;
};

/// The matmul kernel for integers. `y` is contiguous, and int32 or int64.
void multiply_integers(const kernel::Matmul& op, Views in, const View& y);

}  // namespace weft::cpu
