#pragma once

#include "backends/cuda/device/offsets.h"
#include "backends/cuda/device/packed_rows.h"

namespace weft::cuda {

/// Shares out a contiguous [A, C, B] so that a thread keeps to its own channels. If B is 1, a pack
/// lies across channels and a block has a tile of them; otherwise a block has one.
template <int Width>
struct ChannelWalk {
  /// A tile's positions are shared by up to `most_parts` blocks.
  ChannelWalk(const Shape& shape, int64_t most_parts)
      : channels(shape[1]),
        inner(shape[2]),
        inner_packs(ceil_div(inner, Width)),
        positions(shape[0] * inner_packs.value()),
        lanes(across() ? power_of_two_from(ceil_div(channels, Width), warp_size) : 1),
        tiles(ceil_div(channels, tile_channels())),
        parts(std::min({ceil_div(positions, packs_a_thread * (block_threads / lanes)),
                        ceil_div(enough_blocks, tiles.value()), most_parts})) {}

  [[nodiscard]] constexpr bool across() const { return inner == 1; }
  /// The length of the runs that are cut into packs.
  [[nodiscard]] constexpr int64_t pitch() const { return across() ? channels : inner; }
  [[nodiscard]] constexpr int pack_channels() const { return across() ? Width : 1; }
  [[nodiscard]] constexpr int tile_channels() const { return lanes * pack_channels(); }
  [[nodiscard]] constexpr int64_t blocks() const { return parts * tiles.value(); }

  /// The channel of element `i` of this thread's packs. Past the end, it is the last one.
  [[nodiscard]] __device__ int64_t channel(int64_t tile, int i) const {
    return std::min(first_channel(tile) + (across() ? i : 0), channels - 1);
  }

  /// Calls `visit(at, count, a)` for each of this thread's packs.
  template <class Visit>
  __device__ void for_each_pack(int64_t tile, int64_t part, const Visit& visit) const {
    const int64_t first = first_channel(tile);
    if (first >= channels) return;
    const int sharers = block_threads / lanes;
    for (const int64_t position : Stepping<int64_t>{part * sharers + thread_in_block() / lanes,
                                                    positions, parts * sharers}) {
      const auto [a, pack] = inner_packs.divide(position);
      const int64_t left = across() ? channels - first : inner - pack * Width;
      visit((a * channels + first) * inner + pack * Width, at_most<Width>(left), a);
    }
  }

  int64_t channels;
  int64_t inner;
  Divisor inner_packs;
  int64_t positions;
  /// How many neighbouring threads have different channels.
  int lanes;
  Divisor tiles;
  int64_t parts;

 private:
  static constexpr int64_t packs_a_thread = 8;
  static constexpr int64_t enough_blocks = threads_to_fill / block_threads;

  [[nodiscard]] __device__ int64_t first_channel(int64_t tile) const {
    return (tile * lanes + thread_in_block() % lanes) * pack_channels();
  }
};

template <class T>
__device__ T inverse_deviation(T variance, double eps) {
  return 1 / sqrt(variance + static_cast<T>(eps));
}

/// Sums over A and B of a contiguous x [A, C, B], after it has been standardised to `z` by
/// whichever statistics are given. Those are of the dtype that `x` is computed in.
struct ChannelSums {
  const View* x;
  /// With one, the sums are of `gradient * z` and of `gradient`, as [2, C]. Otherwise they are [C].
  const View* gradient = nullptr;
  /// Whether those are of `z * z`, and not of `z`.
  bool squares = false;

  const std::byte* mean = nullptr;
  const std::byte* variance = nullptr;
  double eps = 0;
  /// [A, 2], as `RowNorm` gives them.
  const std::byte* row_statistics = nullptr;

  /// What each sum is divided by.
  int64_t divisor = 1;
};

void sum_channels(Gpu& gpu, const ChannelSums& sums, const Shape& shape, std::byte* results);

}  // namespace weft::cuda
