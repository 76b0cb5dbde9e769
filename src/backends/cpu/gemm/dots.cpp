#include "backends/cpu/gemm/dots.h"

#include <algorithm>

#include "backends/cpu/gemm/dot_loops.h"
#include "core/arithmetic.h"
#include "core/blocks.h"
#include "core/parallel.h"

namespace weft::cpu {
namespace {

/// `dot_products`, with the sums of each `chunk` of the depth added up in double.
template <class T>
void sum_in_chunks(Runs<T> few, Runs<T> many, int64_t depth, int64_t chunk, T* sums) {
  if (depth <= chunk) return dot_products(few, many, depth, sums);
  Vector<double> totals(static_cast<size_t>(few.count * many.count));
  for (int64_t k = 0; k < depth; k += chunk) {
    dot_products<T>({few.rows.from(0, k), few.count}, {many.rows.from(0, k), many.count},
                    std::min(chunk, depth - k), sums);
    for (size_t i = 0; i < totals.size(); ++i) totals[i] += sums[i];
  }
  std::ranges::transform(totals, sums, [](double total) { return static_cast<T>(total); });
}

/// Computes `problem` as the dot products of the runs of `few` with those of `many`. `FewRows` says
/// whether `few` are its rows, or else its columns.
template <bool FewRows, class T>
void multiply_runs(const Gemm<T>& problem, Runs<T> few, Runs<T> many) {
  constexpr int64_t band = 8;
  // The most runs of `many` in one call.
  constexpr int64_t batch = 64 * band;
  // Each lane adds up this many products before its sum joins a total in double.
  const int64_t chunk = 512 * Microkernel<T>::active().lanes;
  const int64_t cycles = (few.count + 1) * band * problem.depth / 8;
  parallel_for(ceil_div(many.count, band), grain_for(cycles), [&](int64_t begin, int64_t end) {
    // A copy, or each store to C would have its fields read anew.
    const Gemm<T> p = problem;
    const Scratch<T> sums(few.count * batch);
    for (int64_t first = begin * band; first < end * band; first += batch) {
      const int64_t count = std::min({batch, end * band - first, many.count - first});
      sum_in_chunks<T>(few, {many.rows.from(first, 0), count}, p.depth, chunk, sums.data());
      for (int64_t i = 0; i < few.count; ++i) {
        for (int64_t j = 0; j < count; ++j) {
          p.finish(FewRows ? i : first + j, FewRows ? first + j : i, sums[i * count + j]);
        }
      }
    }
  });
}

}  // namespace

template <class T>
void multiply_few_rows(const Gemm<T>& problem) {
  multiply_runs<true, T>(problem, {problem.a, problem.rows},
                         {problem.b.transposed(), problem.columns});
}

template <class T>
void multiply_few_columns(const Gemm<T>& problem) {
  const int64_t depth = problem.depth;
  const bool copies = problem.b.row_step != 1;
  const Scratch<T> copy(copies ? problem.columns * depth : 0);
  for (int64_t j = 0; copies && j < problem.columns; ++j) {
    for (int64_t k = 0; k < depth; ++k) copy[j * depth + k] = *problem.b.from(k, j).data;
  }
  const Matrix<T> columns = copies ? Matrix<T>{copy.data(), depth, 1} : problem.b.transposed();
  multiply_runs<false, T>(problem, {columns, problem.columns}, {problem.a, problem.rows});
}

template void multiply_few_rows(const Gemm<float>&);
template void multiply_few_rows(const Gemm<double>&);
template void multiply_few_columns(const Gemm<float>&);
template void multiply_few_columns(const Gemm<double>&);

}  // namespace weft::cpu
