#include "backends/cpu/tiling.h"

#include <algorithm>
#include <utility>

#include "core/arithmetic.h"

namespace weft::cpu {

Tiling::Tiling(std::span<const View* const> views) : views_(views) {
  merge_axes();
  // A square of 32 covers whole cache lines of 2-byte elements in both directions.
  const int64_t least_rows = choose_row_axis() ? std::min<int64_t>(axes_[1].size, 32) : 1;
  axes_[0].span = std::min(axes_[0].size, block_capacity / least_rows);
  axes_[1].span = std::min(axes_[1].size, block_capacity / axes_[0].span);
  count_tiles();
  if (count_ < tile_grain) return;
  for (size_t v = 0; v < views.size(); ++v) aheads_[v] = Lookahead(*views[v]);
}

bool Tiling::has_contiguous_rows() const {
  return std::ranges::all_of(column_steps(), [](int64_t step) { return step == 1; });
}

void Tiling::enlarge() {
  constexpr int64_t capacity = 4 * block_capacity;
  axes_[0].span = std::min(axes_[0].size, even_part(axes_[0].size, capacity, 64));
  axes_[1].span = std::min(axes_[1].size, capacity / axes_[0].span);
  count_tiles();
}

void Tiling::count_tiles() {
  count_ = 1;
  for (int d = 0; d < rank_; ++d) count_ *= ceil_div(axes_[d].size, axes_[d].span);
}

void Tiling::share_out(RangeBody body, int64_t grain) const {
  const int64_t elements = axes_[0].span * axes_[1].span + 64;
  parallel_for(count_, ceil_div(grain * block_capacity, elements), body);
}

void Tiling::look_past(const Tile& tile, size_t first_view) const {
  for (size_t v = first_view; v < views_.size(); ++v) {
    const Block& block = tile.blocks[v];
    if (aheads_[v].is_needed() && block.is_dense(tile.rows, tile.columns)) {
      aheads_[v].reach((block.data - views_[v]->data) / element_size(block.dtype),
                       tile.rows * tile.columns);
    }
  }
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

Tiling::Cursor::Cursor(const Tiling& tiling, int64_t index) : tiling_(tiling) {
  for (size_t v = 0; v < tiling.views_.size(); ++v) {
    tile_.blocks[v] = {tiling.views_[v]->data, tiling.views_[v]->dtype, tiling.axes_[1].strides[v],
                       tiling.axes_[0].strides[v]};
  }
  tile_.columns = tiling.axes_[0].span;
  tile_.rows = tiling.axes_[1].span;
  for (int d = 0; index > 0; ++d) {
    const Axis& axis = tiling.axes_[d];
    const int64_t steps = ceil_div(axis.size, axis.span);
    move_to(d, index % steps * axis.span);
    index /= steps;
  }
}

void Tiling::Cursor::advance() {
  for (int d = 0; d < tiling_.rank_; ++d) {
    const Axis& axis = tiling_.axes_[d];
    if (starts_[d] + axis.span < axis.size) return move_to(d, starts_[d] + axis.span);
    if (starts_[d] > 0) move_to(d, 0);
  }
}

void Tiling::Cursor::move_to(int axis, int64_t start) {
  const Axis& along = tiling_.axes_[axis];
  const int64_t distance = start - std::exchange(starts_[axis], start);
  for (size_t v = 0; v < tiling_.views_.size(); ++v) {
    tile_.blocks[v].data += distance * along.strides[v] * element_size(tile_.blocks[v].dtype);
  }
  if (axis < 2) (axis == 0 ? tile_.columns : tile_.rows) = std::min(along.span, along.size - start);
}

}  // namespace weft::cpu
