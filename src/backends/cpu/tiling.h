#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "backends/cpu/block.h"
#include "core/layout.h"

namespace weft::cpu {

/// The most views that one loop covers.
inline constexpr int most_operands = 5;

/// Matching parts of several views.
struct Tile {
  int64_t rows;
  int64_t columns;
  std::array<Block, most_operands> blocks;
};

/// The plan of a loop over strided views, which broadcast to the shape of the first.
///
/// It walks the first view in memory order, merges dimensions that every view walks evenly, and
/// cuts the rest into tiles of at most `block_capacity` elements. A tile spans two dimensions, so
/// that short rows share one call, and so that a transposed view is read in whole cache lines.
class Tiling {
 public:
  explicit Tiling(std::span<const View* const> views);

  [[nodiscard]] int64_t count() const { return count_; }
  [[nodiscard]] Tile operator[](int64_t index) const;

 private:
  struct Axis {
    int64_t size;
    /// How much of it one tile covers.
    int64_t span;
    std::array<int64_t, most_operands> strides;
  };

  void merge_axes();
  /// Puts second the axis that tiles should also span, and says whether some view runs along it.
  bool choose_row_axis();

  std::span<const View* const> views_;
  /// From the fastest to the slowest, and at least two.
  std::array<Axis, max_rank> axes_;
  int rank_ = 0;
  int64_t count_ = 1;
};

/// Tiles that are worth handing to another thread.
inline constexpr int64_t tile_grain = 16;

}  // namespace weft::cpu
