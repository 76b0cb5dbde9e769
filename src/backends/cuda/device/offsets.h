#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "backends/cuda/axes.h"

// From a thread's number to its place in each of several strided tensors. `Offsets` is 64-bit, so
// that the largest tensors run the same code as those in the tests.
namespace weft::cuda {

/// Divides by a positive number with a multiplication and a shift, as in Granlund and Montgomery,
/// "Division by Invariant Integers using Multiplication" (1994). A GPU has no divide instruction.
template <class Integer>
class DivisorOf {
 public:
  DivisorOf() = default;
  explicit DivisorOf(int64_t value)
      : value_(static_cast<Integer>(value)),
        shift_(static_cast<int>(std::bit_width(static_cast<uint64_t>(value - 1)))) {
    const Wide excess = (uint64_t{1} << shift_) - static_cast<uint64_t>(value);
    if (excess != 0) multiplier_ += static_cast<Bits>((excess << width) / static_cast<Bits>(value));
  }

  struct Result {
    Integer quotient;
    Integer remainder;
  };

  [[nodiscard]] constexpr Integer value() const { return value_; }

  /// `number` is not negative.
  [[nodiscard]] __device__ Result divide(Integer number) const {
    const auto bits = static_cast<Bits>(number);
    const auto quotient = static_cast<Integer>((high_product(bits) + bits) >> shift_);
    return {quotient, number - quotient * value_};
  }

 private:
  static constexpr int width = 8 * sizeof(Integer);
  using Bits = std::make_unsigned_t<Integer>;
  using Wide = std::conditional_t<width == 64, __uint128_t, uint64_t>;

  [[nodiscard]] __device__ Bits high_product(Bits bits) const {
    if constexpr (width == 64) {
      return __umul64hi(bits, multiplier_);
    } else {
      return __umulhi(bits, multiplier_);
    }
  }

  Integer value_ = 1;
  Bits multiplier_ = 1;
  int shift_ = 0;
};

using Divisor = DivisorOf<int64_t>;
using SmallDivisor = DivisorOf<int>;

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
