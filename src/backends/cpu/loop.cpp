#include "backends/cpu/loop.h"

#include <algorithm>

#include "backends/cpu/lookahead.h"
#include "core/arithmetic.h"
#include "core/blocks.h"
#include "core/parallel.h"
#include "weft/core/threads.h"

namespace weft::cpu {
namespace {

bool converts_nothing(const Loop& loop) {
  return std::ranges::all_of(loop.operands, [&](const View* operand) {
    return operand->dtype == loop.compute.value_or(operand->dtype);
  });
}

/// Whether every operand is dense, in one order.
bool is_flat(const Loop& loop) {
  const View& first = *loop.operands[0];
  const auto matches = [&](const View* operand) { return same_order(*operand, first); };
  return std::ranges::all_of(loop.operands.subspan(1), matches) && first.is_dense();
}

int64_t blocks_in(const Loop& flat) { return ceil_div(flat.operands[0]->numel(), block_capacity); }

void run_elements(const Loop& flat, int64_t begin, int64_t end) {
  std::array<std::byte*, most_operands> pointers{};
  for (size_t v = 0; v < flat.operands.size(); ++v) {
    pointers[v] = flat.operands[v]->data + begin * element_size(flat.operands[v]->dtype);
  }
  flat.leaf(pointers.data(), end - begin, flat.attributes);
}

void run_blocks(const Loop& flat, int64_t first, int64_t last) {
  const View& y = *flat.operands[0];
  const int64_t end = std::min(last * block_capacity, y.numel());
  if (last - first < tile_grain || !Lookahead(y).is_needed())
    return run_elements(flat, first * block_capacity, end);

  Vector<Lookahead> aheads;
  for (const View* operand : flat.operands) {
    if (operand == &y || operand->data != y.data) aheads.emplace_back(*operand);
  }
  for (int64_t at = first * block_capacity; at < end; at += block_capacity) {
    for (const Lookahead& ahead : aheads) ahead.reach(at, block_capacity);
    run_elements(flat, at, std::min(at + block_capacity, end));
  }
}

bool first_results_overlap(std::span<const Loop> loops) {
  Vector<std::pair<const std::byte*, const std::byte*>> ranges;
  ranges.reserve(loops.size());
  for (const Loop& loop : loops) {
    const View& y = *loop.operands[0];
    if (y.numel() > 0) ranges.emplace_back(y.data, y.data + y.extent() * element_size(y.dtype));
  }
  std::ranges::sort(ranges);
  const auto overlap = [](const auto& a, const auto& b) { return a.second > b.first; };
  return std::ranges::adjacent_find(ranges, overlap) != ranges.end();
}

/// One operand's space in L1, for tiles that the leaf cannot read where they lie.
class Stage {
 public:
  Stage() = default;
  Stage(std::byte* space, DType dtype) : space_(space), dtype_(dtype) {}

  [[nodiscard]] std::byte* place_for(const Block& block, const Tile& tile) const {
    return block.dtype == dtype_ && block.is_dense(tile.rows, tile.columns) ? block.data : space_;
  }

  void read(const Block& block, const Tile& tile) {
    // A broadcast input is often the same from one tile to the next.
    if (block.data == source_ && tile.rows <= rows_ && tile.columns == columns_) return;
    copy_block(block, Block::dense(space_, dtype_, tile.columns), tile.rows, tile.columns);
    source_ = block.data;
    rows_ = tile.rows;
    columns_ = tile.columns;
  }

  void write(const Block& block, const Tile& tile) const {
    copy_block(Block::dense(space_, dtype_, tile.columns), block, tile.rows, tile.columns);
  }

 private:
  std::byte* space_ = nullptr;
  DType dtype_ = float32;
  const std::byte* source_ = nullptr;
  int64_t rows_ = 0;
  int64_t columns_ = 0;
};

void run_tiles(const Loop& loop, const Tiling& tiling, int64_t first, int64_t last) {
  const auto count = static_cast<int>(loop.operands.size());
  const int64_t bytes = block_capacity * element_size(loop.compute.value_or(float64));
  const Scratch<std::byte> space(count * bytes);
  std::array<Stage, most_operands> stages;
  for (int v = 0; v < count; ++v) {
    stages[v] = {&space[v * bytes], loop.compute.value_or(loop.operands[v]->dtype)};
  }

  std::array<std::byte*, most_operands> pointers{};
  tiling.for_each(first, last, [&](const Tile& tile) {
    for (int v = 0; v < count; ++v) {
      pointers[v] = stages[v].place_for(tile.blocks[v], tile);
      if (pointers[v] != tile.blocks[v].data && (v >= loop.results || loop.updates)) {
        stages[v].read(tile.blocks[v], tile);
      }
    }
    loop.leaf(pointers.data(), tile.rows * tile.columns, loop.attributes);
    for (int v = 0; v < loop.results; ++v) {
      if (pointers[v] != tile.blocks[v].data) stages[v].write(tile.blocks[v], tile);
    }
  });
}

/// For contiguous rows that need no converting.
void run_rows(const Loop& loop, const Tile& tile) {
  const size_t count = loop.operands.size();
  std::array<std::byte*, most_operands> pointers{};
  std::array<int64_t, most_operands> steps{};
  for (size_t v = 0; v < count; ++v) {
    pointers[v] = tile.blocks[v].data;
    steps[v] = tile.blocks[v].row_step * element_size(tile.blocks[v].dtype);
  }
  for (int64_t left = tile.rows;;) {
    loop.leaf(pointers.data(), tile.columns, loop.attributes);
    if (--left == 0) return;
    for (size_t v = 0; v < count; ++v) pointers[v] += steps[v];
  }
}

}  // namespace

void run_loop(const Loop& loop) {
  const bool unstaged = converts_nothing(loop);
  if (unstaged && is_flat(loop)) {
    const int64_t count = loop.operands[0]->numel();
    if (count > 0 && count <= block_capacity) return run_elements(loop, 0, count);
    parallel_for(ceil_div(count, block_capacity), loop.grain,
                 [&](int64_t first, int64_t last) { run_blocks(loop, first, last); });
  } else if (loop.operands[0]->numel() > 0) {
    Tiling tiling(loop.operands);
    const bool by_rows =
        unstaged && tiling.has_contiguous_rows() && tiling.row_length() >= loop.shortest_row;
    if (by_rows) tiling.enlarge();
    const auto run_share = [&](int64_t first, int64_t last) {
      if (!by_rows) return run_tiles(loop, tiling, first, last);
      tiling.for_each(first, last, [&](const Tile& tile) { run_rows(loop, tile); });
    };
    tiling.share_out(run_share, loop.grain);
  }
}

void run_loops(std::span<const Loop> loops) {
  int64_t blocks = 0;
  for (const Loop& loop : loops) blocks += blocks_in(loop);
  if (get_num_threads() == 1 || blocks < 2 * tile_grain || first_results_overlap(loops)) {
    std::ranges::for_each(loops, run_loop);
    return;
  }
  // The short loops' blocks, end to end. The others take up none of them.
  Vector<int64_t> starts(loops.size() + 1);
  for (size_t i = 0; i < loops.size(); ++i) {
    const Loop& loop = loops[i];
    const bool is_short =
        blocks_in(loop) < tile_grain * get_num_threads() && converts_nothing(loop) && is_flat(loop);
    starts[i + 1] = starts[i] + (is_short ? blocks_in(loop) : 0);
    if (!is_short) run_loop(loop);
  }
  parallel_for(starts.back(), tile_grain, [&](int64_t first, int64_t last) {
    for (size_t i = 0; i < loops.size(); ++i) {
      const int64_t begin = std::max(first, starts[i]);
      const int64_t end = std::min(last, starts[i + 1]);
      if (begin < end) run_blocks(loops[i], begin - starts[i], end - starts[i]);
    }
  });
}

}  // namespace weft::cpu
