// Short rows go through a bitonic network in shared memory. Long ones get a radix sort, from the
// lowest digit up: count each tile's digits, sum the counts, and move each entry to its place.

#include "backends/cuda/device/offsets.h"
#include "backends/cuda/device/threads.h"
#include "backends/cuda/launch.h"
#include "backends/cuda/scan.h"
#include "backends/cuda/sort.h"

namespace weft::cuda {
namespace {

/// The entries that one block sorts or moves.
constexpr int tile_size = 2048;

/// A block takes `span` slots, which hold rows that are each padded to `padded`: both powers of
/// two.
template <class Key>
__global__ void sort_short_rows(Entry<Key>* entries, int64_t rows, int length, int padded,
                                int span) {
  auto* const slots = dynamic_shared<Entry<Key>>();
  const int64_t first_row = int64_t{blockIdx.x} * (span / padded);
  const auto entry_in = [&](int slot) {
    const int64_t row = first_row + slot / padded;
    return row < rows && slot % padded < length ? entries + row * length + slot % padded : nullptr;
  };
  for (const int slot : each_in_block(span)) {
    const Entry<Key>* const entry = entry_in(slot);
    slots[slot] = entry != nullptr ? *entry : Entry<Key>{~Key{0}, ~Key{0}};
  }

  for (int run = 2; run <= padded; run *= 2) {
    for (int gap = run / 2; gap > 0; gap /= 2) {
      __syncthreads();
      for (const int pair : each_in_block(span / 2)) {
        const int low = 2 * pair - (pair & (gap - 1));
        // To meet the mirror image first lets every run ascend.
        const int high = low ^ (gap == run / 2 ? run - 1 : gap);
        const Entry<Key> a = slots[low];
        const Entry<Key> b = slots[high];
        if (b.key < a.key || (b.key == a.key && b.position < a.position)) {
          slots[low] = b;
          slots[high] = a;
        }
      }
    }
  }

  __syncthreads();
  for (const int slot : each_in_block(span)) {
    if (Entry<Key>* const entry = entry_in(slot)) *entry = slots[slot];
  }
}

constexpr int digit_bits = 8;
/// One for each thread of a block.
constexpr int digits = 1 << digit_bits;
static_assert(digits == block_threads);

/// One digit of the keys. A block has one tile of one row.
struct Pass {
  struct Tile {
    int64_t row_start;
    int64_t start;
    int size;
    /// Where the count of this thread's digit is, in [rows, digits, tiles].
    int64_t counter;
  };

  [[nodiscard]] __device__ Tile own_tile() const {
    const auto [row, tile] = tiles.divide(blockIdx.x);
    return {row * length, row * length + tile * tile_size,
            at_most<tile_size>(length - tile * tile_size),
            (row * digits + thread_in_block()) * tiles.value() + tile};
  }
  template <class Key>
  [[nodiscard]] __device__ unsigned digit_of(Entry<Key> entry) const {
    return static_cast<unsigned>(entry.key >> shift) % digits;
  }

  int64_t length;
  Divisor tiles;
  int shift;
};

template <class Key>
__global__ void count_digits(Pass pass, const Entry<Key>* entries, int64_t* counts) {
  WEFT_SHARED(unsigned, seen, digits);
  const Pass::Tile tile = pass.own_tile();
  seen[thread_in_block()] = 0;
  __syncthreads();
  for (const int i : each_in_block(tile.size)) {
    atomicAdd(&seen[pass.digit_of(entries[tile.start + i])], 1U);
  }
  __syncthreads();
  counts[tile.counter] = seen[thread_in_block()];
}

/// `ends` is the running sums of the counts: where a tile's entries of each digit end in their row.
template <class Key>
__global__ void move_by_digit(Pass pass, const Entry<Key>* from, const int64_t* ends,
                              Entry<Key>* to) {
  constexpr int warps = block_threads / warp_size;
  constexpr int turns = tile_size / block_threads;
  WEFT_SHARED(int, seen_by_warp, warps* digits);
  WEFT_SHARED(int64_t, starts, digits);
  const Pass::Tile tile = pass.own_tile();
  int* const seen = seen_by_warp + warp_in_block() * digits;
  for (int digit = lane_in_warp(); digit < digits; digit += warp_size) seen[digit] = 0;
  __syncwarp();

  // Each warp ranks its own stretch of the tile, in order.
  const int first = warp_in_block() * turns * warp_size + lane_in_warp();
  std::array<Entry<Key>, turns> entries{};
  std::array<int, turns> ranks{};
#pragma unroll
  for (int turn = 0; turn < turns; ++turn) {
    if (const int i = first + turn * warp_size; i < tile.size) entries[turn] = from[tile.start + i];
  }
#pragma unroll
  for (int turn = 0; turn < turns; ++turn) {
    const bool present = first + turn * warp_size < tile.size;
    const unsigned digit = pass.digit_of(entries[turn]);
    const unsigned alike = __match_any_sync(all_lanes, present ? digit : ~0U);
    const int before = __popc(alike & lanes_before());
    // The first lane with each digit counts for all of them.
    const int earlier = present && before == 0 ? atomicAdd(&seen[digit], __popc(alike)) : 0;
    ranks[turn] = __shfl_sync(all_lanes, earlier, __ffs(static_cast<int>(alike)) - 1) + before;
  }
  __syncthreads();

  int total = 0;
  for (int warp = 0; warp < warps; ++warp) {
    total += std::exchange(seen_by_warp[warp * digits + thread_in_block()], total);
  }
  starts[thread_in_block()] = tile.row_start + ends[tile.counter] - total;
  __syncthreads();

#pragma unroll
  for (int turn = 0; turn < turns; ++turn) {
    if (first + turn * warp_size >= tile.size) continue;
    const unsigned digit = pass.digit_of(entries[turn]);
    to[starts[digit] + seen[digit] + ranks[turn]] = entries[turn];
  }
}

template <class Key>
void sort_long_rows(Gpu& gpu, Entry<Key>* entries, int64_t rows, int64_t length, int bits) {
  const int64_t tiles = ceil_div(length, tile_size);
  const Layout table = contiguous_layout({rows, digits * tiles}, int64);
  const Scratch<int64_t> counts(gpu, table.numel());
  const Scratch<int64_t> ends(gpu, table.numel());
  const Scratch<Entry<Key>> spare(gpu, rows * length);
  const Grid grid = block_for_each(rows * tiles);

  Entry<Key>* from = entries;
  Entry<Key>* to = spare.data();
  for (int shift = 0; shift < bits; shift += digit_bits) {
    const Pass pass{length, Divisor(tiles), shift};
    launch(gpu, count_digits<Key>, grid, pass, from, counts.data());
    running_sums(gpu, counts.view(table), ends.view(table));
    launch(gpu, move_by_digit<Key>, grid, pass, from, ends.data(), to);
    std::swap(from, to);
  }
  if (from == entries) return;
  check(cudaMemcpyAsync(entries, from, rows * length * sizeof(Entry<Key>), cudaMemcpyDeviceToDevice,
                        gpu.stream()),
        "copying");
}

}  // namespace

template <class Key>
void sort_rows(Gpu& gpu, Entry<Key>* entries, int64_t rows, int64_t length, int bits) {
  if (length > tile_size) {
    sort_long_rows(gpu, entries, rows, length, bits);
    return;
  }
  const int padded = power_of_two_from(length, tile_size);
  constexpr int slots_each = tile_size / block_threads;
  const int span = std::max(padded, slots_each * warp_size);
  Grid grid = block_for_each(ceil_div(rows, span / padded), span / slots_each);
  grid.shared_bytes = span * sizeof(Entry<Key>);
  launch(gpu, sort_short_rows<Key>, grid, entries, rows, static_cast<int>(length), padded, span);
}

template void sort_rows(Gpu&, Entry<uint32_t>*, int64_t, int64_t, int);
template void sort_rows(Gpu&, Entry<uint64_t>*, int64_t, int64_t, int);

}  // namespace weft::cuda
