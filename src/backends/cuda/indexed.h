#pragma once

#include <optional>

#include "backends/cuda/device/alarm.h"
#include "backends/cuda/gpu.h"
#include "dispatch/backend.h"

// What gather and scatter share: from a position of the grid to an element of `x`.
namespace weft::cuda {

/// An index along one dimension.
struct IndexReader {
  static constexpr int64_t bad = -1;

  /// The offset in `x` that the entry at `at` stands for; or else `bad`, which it has reported.
  __device__ int64_t operator[](int64_t at) const {
    const int64_t index = entries[at];
    if (index >= lowest && index < size) return (index < 0 ? index + size : index) * stride;
    sound(alarm, index, size);
    return bad;
  }

  const int64_t* entries;
  int64_t lowest;
  int64_t size;
  int64_t stride;
  IndexAlarm alarm;
};

/// An element's offset in `x` is what its position gives through `followed_strides`, plus what
/// `index` has at the place that it gives through `index_strides`. Several indices are first added
/// up into one table of offsets.
class Indexed {
 public:
  /// The indices are the views of `in` from `first_index` on.
  Indexed(Gpu& gpu, const kernel::Addressing& addressing, const Layout& x, const Shape& grid,
          Views in, int first_index);

  IndexReader index{};
  Strides index_strides;
  Strides followed_strides;

 private:
  std::optional<Scratch<int64_t>> table_;
};

}  // namespace weft::cuda
