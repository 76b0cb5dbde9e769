#pragma once

#include <initializer_list>

#include "backends/cuda/device/elements.h"
#include "backends/cuda/device/offsets.h"
#include "backends/cuda/device/packed_rows.h"
#include "backends/cuda/device/reduce.h"
#include "backends/cuda/launch.h"
#include "core/dtype.h"

// What softmax and cross-entropy share. A team of threads reads its line twice, and the second time
// it is in cache.
namespace weft::cuda {

/// Dense tensors of one layout as [outer, length, inner], with the lines along the middle.
struct SoftmaxLines {
  SoftmaxLines(int64_t lines, int64_t line_length, int64_t apart, int width,
               std::initializer_list<const View*> views)
      : count(lines),
        length(line_length),
        inner(apart),
        // Threads of their own read interleaved lines together, if there are enough of those.
        team(apart >= warp_size && lines >= length ? 1 : threads_for_runs(ceil_div(length, width))),
        packed(apart == 1 && length % width == 0 &&
               std::ranges::all_of(
                   views, [&](const View* view) { return has_aligned_packs(*view, width); })) {}

  /// How many blocks' worth of lines there are.
  [[nodiscard]] constexpr int64_t groups() const { return ceil_div(count, block_threads / team); }

  int64_t count;
  int64_t length;
  Divisor inner;
  int team;
  bool packed;
};

template <class T>
struct LogSumExp {
  T largest;
  /// Of `exp(x - largest)`.
  T sum;
};

/// One thread's part of a line. Past the last line it is empty, and still joins in reductions.
template <class T, int Width>
class SoftmaxLine {
 public:
  using Run = std::array<T, Width>;

  __device__ SoftmaxLine(const SoftmaxLines& lines, int64_t group)
      : number_(group * (block_threads / lines.team) + thread_in_block() / lines.team),
        length_(number_ < lines.count ? lines.length : 0),
        step_(lines.inner.value()),
        team_(lines.team),
        packed_(lines.packed) {
    const auto [outer, column] = lines.inner.divide(number_);
    start_ = outer * length_ * step_ + column;
  }

  [[nodiscard]] __device__ int64_t number() const { return number_; }
  [[nodiscard]] __device__ int member() const { return thread_in_block() & (team_ - 1); }

  /// Where each of this thread's runs starts in the line.
  [[nodiscard]] __device__ Stepping<int64_t> runs() const {
    return {member() * Width, length_, team_ * Width};
  }
  [[nodiscard]] __device__ Run load(const Reals<T>& from, int64_t first, T padding = 0) const {
    if (packed_) return from.template load_pack<Width>(start_ + first);
    return from.template load_some<Width>(start_ + first * step_, step_,
                                          at_most<Width>(length_ - first), padding);
  }
  __device__ void store(const Reals<T>& to, int64_t first, const Run& values) const {
    if (packed_) return to.store_pack(start_ + first, values);
    to.store_some(start_ + first * step_, step_, at_most<Width>(length_ - first), values);
  }

  [[nodiscard]] __device__ T team_sum(T value) const { return group_reduce(value, Sum(), team_); }

  /// In one reading: the sum so far is scaled down whenever a larger value turns up.
  [[nodiscard]] __device__ LogSumExp<T> log_sum_exp(const Reals<T>& x) const {
    constexpr T lowest = Largest::identity<T>;
    // Until a value is above minus infinity, to subtract the largest would give NaN.
    const auto shift_for = [](T largest) { return largest == lowest ? 0 : largest; };
    T largest = lowest;
    T sum = 0;
    for (const int64_t first : runs()) {
      const Run values = load(x, first, lowest);
      const T before = largest;
#pragma unroll
      for (const T value : values) largest = Largest()(largest, value);
      T terms = 0;
#pragma unroll
      for (const T value : values) terms += exp(value - shift_for(largest));
      sum = fma(sum, exp(before - shift_for(largest)), terms);
    }
    const T overall = group_reduce(largest, Largest(), team_);
    return {overall, team_sum(sum * exp(largest - overall))};
  }

 private:
  int64_t number_;
  int64_t length_;
  int64_t step_;
  int64_t start_ = 0;
  int team_;
  bool packed_;
};

}  // namespace weft::cuda
