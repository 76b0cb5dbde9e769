#include "backends/cpu/tiling.h"

#include <algorithm>

#include "core/arithmetic.h"

namespace weft::cpu {

Tiling::Tiling(std::span<const View* const> views) : views_(views) {
  merge_axes();
  // A square of 32 covers whole cache lines of 2-byte elements in both directions.
  const int64_t least_rows = choose_row_axis() ? std::min<int64_t>(axes_[1].size, 32) : 1;
  axes_[0].span = std::min(axes_[0].size, block_capacity / least_rows);
  axes_[1].span = std::min(axes_[1].size, block_capacity / axes_[0].span);
  for (int d = 0; d < rank_; ++d) count_ *= ceil_div(axes_[d].size, axes_[d].span);
}

void Tiling::merge_axes() {
  const Shape& shape = views_[0]->shape;
  const Dims order = memory_order(*views_[0]);
  for (int i = order.size() - 1; i >= 0; --i) {
    const int64_t d = order[i];
    if (shape[d] == 1) continue;
    Axis axis{shape[d], 1, {}};
    bool continues = rank_ > 0;
    for (size_t v = 0; v < views_.size(); ++v) {
      const View& view = *views_[v];
      const int64_t own = d - (shape.size() - view.rank());
      if (own >= 0 && view.shape[own] != 1) axis.strides[v] = view.strides[own];
      continues =
          continues && axis.strides[v] == axes_[rank_ - 1].strides[v] * axes_[rank_ - 1].size;
    }
    if (continues) {
      axes_[rank_ - 1].size *= axis.size;
    } else {
      axes_[rank_++] = axis;
    }
  }
  while (rank_ < 2) axes_[rank_++] = {1, 1, {}};
}

bool Tiling::choose_row_axis() {
  for (size_t v = 1; v < views_.size(); ++v) {
    if (axes_[0].strides[v] <= 1) continue;
    for (int d = 1; d < rank_; ++d) {
      if (axes_[d].strides[v] != 1) continue;
      std::rotate(&axes_[1], &axes_[d], &axes_[d] + 1);
      return true;
    }
  }
  return false;
}

Tile Tiling::operator[](int64_t index) const {
  std::array<int64_t, most_operands> offsets{};
  std::array<int64_t, 2> extents{};
  for (int d = 0; d < rank_; ++d) {
    const Axis& axis = axes_[d];
    int64_t start = 0;
    if (index > 0 && axis.span < axis.size) {
      const int64_t steps = ceil_div(axis.size, axis.span);
      start = index % steps * axis.span;
      index /= steps;
    }
    if (d < 2) extents[d] = std::min(axis.span, axis.size - start);
    for (size_t v = 0; v < views_.size(); ++v) offsets[v] += start * axis.strides[v];
  }

  Tile tile{extents[1], extents[0], {}};
  for (size_t v = 0; v < views_.size(); ++v) {
    const View& view = *views_[v];
    tile.blocks[v] = {view.data + offsets[v] * element_size(view.dtype), view.dtype,
                      axes_[1].strides[v], axes_[0].strides[v]};
  }
  return tile;
}

}  // namespace weft::cpu
