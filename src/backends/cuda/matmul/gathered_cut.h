#pragma once

#include <algorithm>
#include <array>

#include "backends/cuda/gpu.h"
#include "core/arithmetic.h"

namespace weft::cuda {

/// How a gathered product is shared among blocks: its result in tiles, and its terms in parts.
struct GatheredCut {
  static constexpr int slice_terms = 16;

  /// The one that should end soonest. The longer side has the rows.
  [[nodiscard]] static GatheredCut best(int64_t batch, int64_t one_side, int64_t other_side,
                                        int64_t terms) {
    const auto [columns, rows] = std::minmax(one_side, other_side);
    const auto in_tiles = [&](int height, int width) {
      return GatheredCut(height, width, batch * ceil_div(rows, height) * ceil_div(columns, width),
                         std::max<int64_t>(ceil_div(terms, slice_terms), 1));
    };
    const std::array cuts{in_tiles(32, 32), in_tiles(64, 16), in_tiles(64, 64)};
    return *std::ranges::min_element(cuts, {}, &GatheredCut::microseconds);
  }

  /// What it would take an H100 to issue its instructions, with two blocks at least on each
  /// multiprocessor, since one alone spends half of its time waiting.
  [[nodiscard]] double microseconds() const {
    // Of a block's four warps together, for one slice, as nvcc 13 compiles it.
    const double cycles = width == 64 ? 780 : 320;
    const double turns = std::max(static_cast<double>(tiles * parts) / multiprocessors, 2.0);
    return turns * static_cast<double>(slices_a_part) * cycles / 1750;
  }

  int height;
  int width;
  int64_t tiles;
  int64_t slices_a_part = 0;
  int64_t parts = 0;

 private:
  GatheredCut(int tile_height, int tile_width, int64_t tile_count, int64_t slices)
      : height(tile_height), width(tile_width), tiles(tile_count) {
    // Parts cost as much as a few slices do, and the last block has to read them all.
    constexpr int64_t least_slices = 3;
    constexpr int64_t enough_blocks = 4 * multiprocessors;
    static_assert(enough_blocks <= Gpu::most_meetings);
    const int64_t most_parts = slices < 3 * least_slices ? 1 : 65536 / (height * width);
    const int64_t wanted = std::min({enough_blocks / tiles, slices / least_slices, most_parts});
    slices_a_part = ceil_div(slices, std::max<int64_t>(wanted, 1));
    parts = ceil_div(slices, slices_a_part);
  }
};

}  // namespace weft::cuda
