#include "backends/cpu/loop.h"

#include <algorithm>

#include "core/arithmetic.h"
#include "core/blocks.h"
#include "core/parallel.h"

namespace weft::cpu {
namespace {

/// Whether the leaf can run straight through every operand's memory.
bool is_flat(const Loop& loop) {
  const View& first = *loop.operands[0];
  const auto matches = [&](const View* operand) {
    return operand->dtype == loop.compute.value_or(operand->dtype) &&
           (operand == &first || same_order(*operand, first));
  };
  return std::ranges::all_of(loop.operands, matches) && first.is_dense();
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

void run_tiles(const Loop& loop, const Tiling& tiling, int64_t first, int64_t last) {
  const int64_t buffer_bytes = block_capacity * element_size(loop.compute.value_or(float64));
  const Scratch<std::byte> buffers(std::ssize(loop.operands) * buffer_bytes);
  Tile previous{};
  for (int64_t index = first; index < last; ++index) {
    const Tile tile = tiling[index];
    const auto buffer = [&](int v) {
      return Block::dense(&buffers[v * buffer_bytes], loop.compute.value_or(tile.blocks[v].dtype),
                          tile.columns);
    };

    std::array<std::byte*, most_operands> pointers{};
    for (int v = 0; v < std::ssize(loop.operands); ++v) {
      const Block& block = tile.blocks[v];
      const bool direct = block.dtype == buffer(v).dtype && block.is_dense(tile.rows, tile.columns);
      pointers[v] = direct ? block.data : buffer(v).data;
      // A broadcast input is often the same from one tile to the next.
      const bool staged = block.data == previous.blocks[v].data && tile.rows == previous.rows &&
                          tile.columns == previous.columns;
      if (!direct && !staged && (v >= loop.results || loop.updates)) {
        copy_block(block, buffer(v), tile.rows, tile.columns);
      }
    }
    loop.leaf(pointers.data(), tile.rows * tile.columns, loop.attributes);
    for (int v = 0; v < loop.results; ++v) {
      if (pointers[v] != tile.blocks[v].data) {
        copy_block(buffer(v), tile.blocks[v], tile.rows, tile.columns);
      }
    }
    previous = tile;
  }
}

}  // namespace

void run_loop(const Loop& loop) {
  if (is_flat(loop)) {
    run_flat(loop);
  } else if (loop.operands[0]->numel() > 0) {
    const Tiling tiling(loop.operands);
    parallel_for(tiling.count(), tile_grain,
                 [&](int64_t first, int64_t last) { run_tiles(loop, tiling, first, last); });
  }
}

}  // namespace weft::cpu
