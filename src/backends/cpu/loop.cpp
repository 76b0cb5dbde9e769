#include "backends/cpu/loop.h"

#include <algorithm>

#include "core/arithmetic.h"
#include "core/blocks.h"
#include "core/parallel.h"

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

void run_flat(const Loop& loop) {
  const int64_t count = loop.operands[0]->numel();
  parallel_for(ceil_div(count, block_capacity), tile_grain, [&](int64_t first, int64_t last) {
    const int64_t begin = first * block_capacity;
    std::array<std::byte*, most_operands> pointers{};
    for (size_t v = 0; v < loop.operands.size(); ++v) {
      pointers[v] = loop.operands[v]->data + begin * element_size(loop.operands[v]->dtype);
    }
    loop.leaf(pointers.data(), std::min(last * block_capacity, count) - begin, loop.attributes);
  });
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
  for (Tiling::Cursor cursor(tiling, first); first < last; ++first, cursor.advance()) {
    const Tile& tile = *cursor;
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
  }
}

}  // namespace

void run_loop(const Loop& loop) {
  const bool unstaged = converts_nothing(loop);
  if (unstaged && is_flat(loop)) {
    run_flat(loop);
  } else if (loop.operands[0]->numel() > 0) {
    Tiling tiling(loop.operands);
    if (unstaged && tiling.has_long_rows()) tiling.enlarge(1);
    tiling.share_out([&](int64_t first, int64_t last) { run_tiles(loop, tiling, first, last); });
  }
}

}  // namespace weft::cpu
