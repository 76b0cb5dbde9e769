#pragma once

#include <optional>
#include <span>

#include "backends/cpu/tiling.h"

namespace weft::cpu {

/// The only part of an elementwise kernel that is compiled per instruction set and dtype: a loop
/// over `count` contiguous elements of each operand.
using LeafLoop = void (*)(std::byte* const* operands, int64_t count, const void* attributes);

struct Loop {
  /// The results first, and then the inputs, which broadcast.
  std::span<const View* const> operands;
  int results;
  /// Whether the leaf reads the results before it writes them.
  bool updates;
  /// What the leaf takes every operand as, unless each keeps its own dtype. Other dtypes and
  /// strides are staged in L1.
  std::optional<DType> compute;
  LeafLoop leaf;
  const void* attributes;
  /// Tiles that are worth handing to another thread: fewer, if the leaf is slow.
  int64_t grain = tile_grain;
  /// Shorter rows are worth staging, so that they share calls and fill whole vectors.
  int64_t shortest_row = 128;
};

void run_loop(const Loop& loop);
/// Those too short to keep every thread busy are run as one, unless first results share memory.
void run_loops(std::span<const Loop> loops);

}  // namespace weft::cpu
