#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "core/layout.h"

// From a thread's number to its place in each of several strided tensors. All of it is 64-bit, so
// that the largest tensors run the same code as those in the tests.
namespace weft::cuda {

/// Divides by a positive number with a multiplication and a shift, as in Granlund and Montgomery,
/// "Division by Invariant Integers using Multiplication" (1994). A GPU has no divide instruction.
class Divisor {
 public:
  Divisor() = default;
  explicit Divisor(int64_t value)
      : value_(value), shift_(static_cast<int>(std::bit_width(static_cast<uint64_t>(value - 1)))) {
    const __uint128_t excess = (uint64_t{1} << shift_) - static_cast<uint64_t>(value);
    multiplier_ = static_cast<uint64_t>((excess << 64) / static_cast<uint64_t>(value)) + 1;
  }

  struct Result {
    int64_t quotient;
    int64_t remainder;
  };

  [[nodiscard]] constexpr int64_t value() const { return value_; }

  /// `number` is not negative.
  [[nodiscard]] __device__ Result divide(int64_t number) const {
    const auto bits = static_cast<uint64_t>(number);
    const auto quotient = static_cast<int64_t>((__umul64hi(bits, multiplier_) + bits) >> shift_);
    return {quotient, number - quotient * value_};
  }

 private:
  int64_t value_ = 1;
  uint64_t multiplier_ = 1;
  int shift_ = 0;
};

/// The strides whose offset is an element's coordinate along `dim`.
[[nodiscard]] inline Strides unit_strides(Shape shape, int dim) {
  std::ranges::fill(shape, 0);
  shape[dim] = 1;
  return shape;
}

/// A dimension that `Count` tensors have in common.
template <int Count>
struct Axis {
  int64_t size = 1;
  std::array<int64_t, Count> strides{};
};

/// Axes from the fastest to the slowest, as few as the strides allow. Those past the last have
/// size 1.
template <int Count>
class Axes {
 public:
  Axes() = default;
  /// `order` lists dimensions of `shape` from the slowest to the fastest.
  Axes(const Shape& shape, const Dims& order, const std::array<Strides, Count>& strides) {
    for (int i = order.size() - 1; i >= 0; --i) {
      Axis<Count> axis{shape[order[i]]};
      for (int k = 0; k < Count; ++k) axis.strides[k] = strides[k][order[i]];
      append(axis);
    }
  }

  void append(const Axis<Count>& slower) {
    if (slower.size == 1) return;
    bool continues = rank_ > 0;
    for (int k = 0; continues && k < Count; ++k) {
      continues = slower.strides[k] == axes_[rank_ - 1].strides[k] * axes_[rank_ - 1].size;
    }
    if (continues) {
      axes_[rank_ - 1].size *= slower.size;
    } else {
      axes_[rank_++] = slower;
    }
  }

  /// Removes an axis, and returns it.
  Axis<Count> take(int position) {
    const Axis<Count> taken = axes_[position];
    std::copy(axes_.begin() + position + 1, axes_.end(), axes_.begin() + position);
    axes_.back() = {};
    rank_ -= position < rank_ ? 1 : 0;
    return taken;
  }

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] const Axis<Count>& operator[](int i) const { return axes_[i]; }
  [[nodiscard]] int64_t numel() const {
    int64_t count = 1;
    for (int i = 0; i < rank_; ++i) count *= axes_[i].size;
    return count;
  }

 private:
  std::array<Axis<Count>, max_rank> axes_{};
  int rank_ = 0;
};

/// Axes, none of them empty, in the form that a kernel takes. Pass it as `__grid_constant__`.
template <int Count>
class Offsets {
 public:
  Offsets() = default;
  explicit Offsets(const Axes<Count>& axes)
      : count_(axes.numel()), last_(std::max(axes.rank() - 1, 0)) {
    for (int d = 0; d <= last_; ++d) {
      if (d < last_) sizes_[d] = Divisor(axes[d].size);
      strides_[d] = axes[d].strides;
    }
  }

  [[nodiscard]] constexpr int64_t count() const { return count_; }

  /// Where the element of this number is in each tensor, in elements.
  __device__ std::array<int64_t, Count> operator[](int64_t number) const {
    std::array<int64_t, Count> offsets{};
    const auto advance = [&](int d, int64_t steps) {
#pragma unroll
      for (int k = 0; k < Count; ++k) offsets[k] += steps * strides_[d][k];
    };
#pragma unroll 1
    for (int d = 0; d < last_; ++d) {
      const Divisor::Result split = sizes_[d].divide(number);
      advance(d, split.remainder);
      number = split.quotient;
    }
    advance(last_, number);
    return offsets;
  }

 private:
  int64_t count_ = 1;
  int last_ = 0;
  std::array<Divisor, max_rank - 1> sizes_{};
  std::array<std::array<int64_t, Count>, max_rank> strides_{};
};

}  // namespace weft::cuda
