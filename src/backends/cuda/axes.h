#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>

#include "core/layout.h"

// What the host works out from strides, for a kernel's plan.
namespace weft::cuda {

/// Whether a view has at most `limit` elements, and lies within as many.
[[nodiscard]] inline bool is_within(const Layout& layout, int64_t limit) {
  int64_t span = 0;
  for (int d = 0; d < layout.rank(); ++d) {
    if (std::abs(layout.strides[d]) > limit) return false;
    span += (layout.shape[d] - 1) * std::abs(layout.strides[d]);
  }
  return std::max(span, layout.numel()) <= limit;
}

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

}  // namespace weft::cuda
