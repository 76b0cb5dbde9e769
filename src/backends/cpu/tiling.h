#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "backends/cpu/block.h"
#include "backends/cpu/lookahead.h"
#include "core/layout.h"
#include "core/parallel.h"

namespace weft::cpu {

/// The most views that one loop covers.
inline constexpr int most_operands = 5;

/// Tiles of `block_capacity` that are worth handing to another thread.
inline constexpr int64_t tile_grain = 16;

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

  [[nodiscard]] int64_t row_length() const { return axes_[0].size; }
  [[nodiscard]] std::span<const int64_t> column_steps() const {
    return std::span(axes_[0].strides).first(views_.size());
  }
  [[nodiscard]] bool has_contiguous_rows() const;

  /// Makes the tiles larger, for a loop that stages nothing.
  void enlarge();

  /// Calls `body(first, last)` on ranges of tiles, from several threads. Each gets the work
  /// of at least `grain` full tiles.
  void share_out(RangeBody body, int64_t grain = tile_grain) const;

  /// Calls `body(tile)` on a range of tiles, and looks ahead in the views from `first_view` on.
  void for_each(int64_t first, int64_t last, const auto& body, size_t first_view = 0) const {
    for (Cursor cursor(*this, first); first < last; ++first, cursor.advance()) {
      look_past(*cursor, first_view);
      body(*cursor);
    }
  }

 private:
  /// Goes through the tiles in order.
  class Cursor {
   public:
    Cursor(const Tiling& tiling, int64_t index);

    [[nodiscard]] const Tile& operator*() const { return tile_; }
    void advance();

   private:
    void move_to(int axis, int64_t start);

    const Tiling& tiling_;
    std::array<int64_t, max_rank> starts_{};
    Tile tile_{};
  };

  struct Axis {
    int64_t size;
    /// How much of it one tile covers.
    int64_t span;
    std::array<int64_t, most_operands> strides;
  };

  void look_past(const Tile& tile, size_t first_view) const;
  void merge_axes();
  void count_tiles();
  /// Puts second the axis that tiles should also span, and says whether some view runs along it.
  bool choose_row_axis();

  std::span<const View* const> views_;
  std::array<Lookahead, most_operands> aheads_;
  /// From the fastest to the slowest, and at least two.
  std::array<Axis, max_rank> axes_;
  int rank_ = 0;
  int64_t count_ = 1;
};

}  // namespace weft::cpu
