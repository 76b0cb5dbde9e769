#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "weft/core/device.h"
#include "weft/core/dtype.h"
#include "weft/core/shape.h"

namespace weft {

class Packings;

[[nodiscard]] constexpr int64_t product(const Shape& sizes) {
  // Unsigned, because the sizes before a zero may overflow.
  uint64_t count = 1;
  for (const int64_t size : sizes) count *= static_cast<uint64_t>(size);
  return static_cast<int64_t>(count);
}

/// How elements lie in memory: all that an op's `infer` decides. No stride is negative.
struct Layout {
  Shape shape;
  Strides strides;
  DType dtype = float32;

  [[nodiscard]] int rank() const { return shape.size(); }
  [[nodiscard]] int64_t numel() const { return product(shape); }

  /// Elements from the first to just past the last, gaps included.
  [[nodiscard]] int64_t extent() const {
    int64_t last = 0;
    for (int d = 0; d < rank(); ++d) {
      if (shape[d] == 0) return 0;
      last += (shape[d] - 1) * strides[d];
    }
    return last + 1;
  }

  [[nodiscard]] bool is_contiguous() const {
    int64_t expected = 1;
    for (int d = rank() - 1; d >= 0; --d) {
      if (shape[d] != 1 && strides[d] != expected) return numel() == 0;
      expected *= shape[d];
    }
    return true;
  }

  /// Whether it is contiguous in some order of its dimensions.
  [[nodiscard]] bool is_dense() const {
    return is_contiguous() || (extent() == numel() && !overlaps_itself());
  }

  /// Whether several elements may share one address, as after `expand`.
  [[nodiscard]] bool overlaps_itself() const;
};

/// A layout at an address: all that a kernel sees of a tensor.
struct View : Layout {
  std::byte* data = nullptr;
  Device device;
  /// Set if the elements are frozen: where a kernel may keep its own arrangement of them.
  Packings* packings = nullptr;

  template <class T>
  [[nodiscard]] T* as() const {
    return reinterpret_cast<T*>(data);
  }
};

// Dense layouts. They throw if a size is negative or the bytes overflow.

[[nodiscard]] Layout contiguous_layout(const Shape& shape, DType dtype);
/// `order` lists the dimensions from the slowest in memory to the fastest.
[[nodiscard]] Layout ordered_layout(const Shape& shape, const Dims& order, DType dtype);
/// For [N, C, H, W] or [C, H, W].
[[nodiscard]] Layout channels_last_layout(const Shape& shape, DType dtype);
/// In the memory order of `model`.
[[nodiscard]] Layout dense_like(const Layout& model, DType dtype);

/// The dimensions from the slowest in memory to the fastest. Those whose stride says nothing,
/// because it is 0 or their size is 1, keep their place.
[[nodiscard]] Dims memory_order(const Layout& layout);

/// Whether both have the same shape, and each element at the same offset.
[[nodiscard]] inline bool same_order(const Layout& a, const Layout& b) {
  if (a.rank() != b.rank()) return false;
  for (int d = 0; d < a.rank(); ++d) {
    if (a.shape[d] != b.shape[d]) return false;
    if (a.shape[d] > 1 && a.strides[d] != b.strides[d]) return false;
  }
  return true;
}

[[nodiscard]] Shape broadcast_shapes(std::string_view op, const Shape& a, const Shape& b);
[[nodiscard]] bool broadcasts_to(const Shape& shape, const Shape& target);
/// The strides that read `layout` as `target`, to which it broadcasts.
[[nodiscard]] Strides broadcast_strides(const Layout& layout, const Shape& target);

/// The strides that read `layout` as `shape` in row-major order, if there are any.
[[nodiscard]] std::optional<Strides> reshaped_strides(const Layout& layout, const Shape& shape);

/// Checks `dim`, and counts a negative one from the end. A 0-d tensor takes 0 and -1.
[[nodiscard]] int wrap_dim(std::string_view op, int64_t dim, int rank);

// Copies of a list with a change.
[[nodiscard]] Shape without(const Shape& values, int position);
[[nodiscard]] Shape inserted(const Shape& values, int position, int64_t value);
[[nodiscard]] Shape replaced(Shape values, int position, int64_t value);
[[nodiscard]] Shape sublist(const Shape& values, int begin, int end);

/// {0, 1, ..., rank - 1}
[[nodiscard]] Dims all_dims(int rank);

}  // namespace weft
