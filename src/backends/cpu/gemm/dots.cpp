#include "backends/cpu/gemm/dots.h"

#include <algorithm>
#include <array>

#include "core/arithmetic.h"
#include "core/blocks.h"
#include "core/parallel.h"

namespace weft::cpu {
namespace {

/// Contiguous runs of a product's depth.
template <class T>
struct Runs {
  Matrix<T> rows;
  int64_t count;
};

/// Calls `give(i, j, sum)` with the dot product of run `i` of `few` and run `j` of `many`.
template <class T>
void for_each_dot(Runs<T> few, Runs<T> many, int64_t depth, const auto& give) {
  constexpr int64_t band = 8;
  const auto kernel = Microkernel<T>::active();
  // Each lane adds up this many products before its sum joins a total in double.
  const int64_t chunk = 512 * kernel.lanes;
  const int64_t cycles = few.count * band * depth / 4;
  parallel_for(ceil_div(many.count, band), grain_for(cycles), [&](int64_t begin, int64_t end) {
    std::array<T, band> sums;
    for (int64_t first = begin * band; first < end * band; first += band) {
      const int64_t count = std::min(band, many.count - first);
      for (int64_t i = 0; i < few.count; ++i) {
        std::array<double, band> totals{};
        for (int64_t k = 0; k < depth; k += chunk) {
          kernel.dots(few.rows.from(i, k).data, many.rows.from(first, k), count,
                      std::min(chunk, depth - k), sums.data());
          for (int64_t j = 0; j < count; ++j) totals[j] += sums[j];
        }
        for (int64_t j = 0; j < count; ++j) give(i, first + j, static_cast<T>(totals[j]));
      }
    }
  });
}

template <class T>
void store(const Gemm<T>& p, int64_t row, int64_t column, T sum) {
  T& c = p.c[row * p.columns + column];
  const T start = p.accumulates ? c : (p.bias != nullptr ? p.bias[column] : 0);
  c = start + p.alpha * sum;
}

}  // namespace

template <class T>
void multiply_few_rows(const Gemm<T>& problem) {
  for_each_dot<T>({problem.a, problem.rows}, {problem.b.transposed(), problem.columns},
                  problem.depth,
                  [&](int64_t row, int64_t column, T sum) { store(problem, row, column, sum); });
}

template <class T>
void multiply_few_columns(const Gemm<T>& problem) {
  const int64_t depth = problem.depth;
  const Scratch<T> columns(problem.columns * depth);
  for (int64_t j = 0; j < problem.columns; ++j) {
    for (int64_t k = 0; k < depth; ++k) columns[j * depth + k] = *problem.b.from(k, j).data;
  }
  for_each_dot<T>({{columns.data(), depth, 1}, problem.columns}, {problem.a, problem.rows}, depth,
                  [&](int64_t column, int64_t row, T sum) { store(problem, row, column, sum); });
}

template void multiply_few_rows(const Gemm<float>&);
template void multiply_few_rows(const Gemm<double>&);
template void multiply_few_columns(const Gemm<float>&);
template void multiply_few_columns(const Gemm<double>&);

}  // namespace weft::cpu
