#pragma once

#include "backends/cpu/gemm/gemm.h"

// Skinny products, whose vectors run along the depth. The large factor is read once, where it lies.
namespace weft::cpu {

/// With this few rows, a product is bound by reading B.
inline constexpr int64_t few_rows = 4;

/// Whether each element of the product is best computed as a dot product of two contiguous runs.
template <class T>
[[nodiscard]] bool goes_by_dots(int64_t rows, int64_t depth, Matrix<T> a, Matrix<T> b) {
  // The longer the runs, the less it costs to add up each one's lanes.
  return rows <= (depth >= 256 ? 2 : 1) * few_rows && a.column_step == 1 && b.row_step == 1;
}

/// For a product that `goes_by_dots`.
template <class T>
void multiply_few_rows(const Gemm<T>& problem);

/// Whether a row of the product would leave most of a vector empty, and a row of A is long enough
/// to pay for adding up its lanes.
template <class T>
[[nodiscard]] bool has_few_columns(const Gemm<T>& problem) {
  const int64_t lanes = Microkernel<T>::active().lanes;
  // B is copied unless its columns are contiguous, and then it has to be much the smaller factor.
  return 2 * problem.columns < lanes && problem.depth >= 12 * problem.columns &&
         problem.a.column_step == 1 &&
         (problem.b.row_step == 1 || problem.rows >= 4 * problem.columns);
}

template <class T>
void multiply_few_columns(const Gemm<T>& problem);

}  // namespace weft::cpu
