#pragma once

#include <algorithm>

#include "backends/cuda/device/elements.h"
#include "backends/cuda/device/reduce.h"
#include "backends/cuda/launch.h"
#include "core/dtype.h"

// Contiguous rows, cut into packs. Which thread has which pack depends on shapes alone, so an
// address decides how a pack is moved but never the order of a sum.
namespace weft::cuda {

/// Calls `visitor.operator()<T, Width>()` with the type that a floating-point dtype is computed in,
/// and the number of its elements in the widest access.
template <class Visitor>
void visit_packs(DType dtype, const Visitor& visitor) {
  if (dtype == float64) return visitor.template operator()<double, 2>();
  if (dtype == float32) return visitor.template operator()<float, 4>();
  visitor.template operator()<float, 8>();
}

template <class T, int Width>
class PackedRows {
 public:
  /// Rows start `pitch` elements apart. A null `view` is absent, and false.
  PackedRows(const View* view, int64_t pitch)
      : elements_(view),
        aligned_(view != nullptr && pitch % Width == 0 && has_aligned_packs(*view, Width)) {}

  constexpr explicit operator bool() const { return static_cast<bool>(elements_); }

  /// `padding` stands for the elements past `count`, and for all if the rows are absent.
  [[nodiscard]] __device__ std::array<T, Width> load(int64_t at, int count, T padding = 0) const {
    if (aligned_ && count == Width) return elements_.template load_pack<Width>(at);
    return elements_.template load_some<Width>(at, 1, elements_ ? count : 0, padding);
  }

  __device__ void store(int64_t at, int count, const std::array<T, Width>& values) const {
    if (aligned_ && count == Width) return elements_.store_pack(at, values);
    elements_.store_some(at, 1, count, values);
  }

 private:
  Reals<T> elements_;
  bool aligned_;
};

template <class T>
__device__ T reciprocal_or_zero(T sum) {
  return sum == 0 ? 0 : 1 / sum;
}

/// Two sums that one reduction finds.
template <class T>
struct Pair {
  __device__ Pair operator+(Pair other) const {
    return {first + other.first, second + other.second};
  }

  T first;
  T second;
};

/// Gives each row to a team of threads: a few for a short row, and a block for a long one.
template <int Width>
class RowTeams {
 public:
  RowTeams(int64_t rows, int64_t length)
      : rows_(rows), threads_(threads_for_runs(ceil_div(length, Width))) {}

  [[nodiscard]] Grid grid() const { return block_for_each(blocks()); }

  /// Calls `visit(row, exists)`. A team past the end gets the last row, which it must not touch: it
  /// is there because every thread of the block has to join each `reduce`.
  template <class Visit>
  __device__ void for_each_row(const Visit& visit) const {
    for (const int64_t block : each_block(blocks())) {
      const int64_t row = block * (block_threads / threads_) + thread_in_block() / threads_;
      visit(std::min(row, rows_ - 1), row < rows_);
    }
  }

  /// Where this thread's packs start.
  [[nodiscard]] __device__ Stepping<int64_t> each_pack(int64_t length) const {
    return {thread_in_block() % threads_ * Width, length, threads_ * Width};
  }

  template <class T, class Combine = Sum>
  [[nodiscard]] __device__ T reduce(T value, Combine combine = {}) const {
    return group_reduce(value, combine, threads_);
  }

  [[nodiscard]] __device__ bool leads() const { return thread_in_block() % threads_ == 0; }

 private:
  [[nodiscard]] constexpr int64_t blocks() const {
    return ceil_div(rows_, block_threads / threads_);
  }

  int64_t rows_;
  int threads_;
};

}  // namespace weft::cuda
