#include "backends/cuda/norms/channels.h"

namespace weft::cuda {
namespace {

/// Few enough that one more block can add them up quickly.
constexpr int64_t most_parts = 256;

template <class T, int Width>
struct Terms {
  /// This thread's sums, one pair for each element of a pack.
  [[nodiscard]] __device__ std::array<Pair<T>, Width> sum(const ChannelWalk<Width>& walk,
                                                          int64_t tile, int64_t part) const {
    std::array<Pair<T>, Width> of_channel{};
#pragma unroll
    for (int i = 0; i < Width; ++i) {
      const int64_t channel = walk.channel(tile, i);
      of_channel[i] = {mean != nullptr ? mean[channel] : 0,
                       variance != nullptr ? inverse_deviation(variance[channel], eps) : 1};
    }
    std::array<Pair<T>, Width> sums{};
    walk.for_each_pack(tile, part, [&](int64_t at, int count, int64_t row) {
      const std::array<T, Width> values = x.load(at, count);
      const std::array<T, Width> weights = gradient.load(at, count, 1);
#pragma unroll
      for (int i = 0; i < Width; ++i) {
        const auto [centre, scale] = of_row != nullptr ? of_row[row] : of_channel[i];
        const T z = (values[i] - centre) * scale;
        if (i < count) sums[i] = sums[i] + Pair<T>{(squares ? z : weights[i]) * z, weights[i]};
      }
    });
    return sums;
  }

  PackedRows<T, Width> x;
  PackedRows<T, Width> gradient;
  bool squares;
  const T* mean;
  const T* variance;
  double eps;
  const Pair<T>* of_row;
};

/// results [parts, 1 or 2, C]
template <class T, int Width>
__global__ void __launch_bounds__(block_threads)
    sum_tiles(const ChannelWalk<Width> walk, const Terms<T, Width> terms, T divisor, T* results) {
  constexpr int warps = block_threads / warp_size;
  constexpr int pitch = warp_size * Width;
  WEFT_SHARED(Pair<T>, of_warp, warps * pitch);

  for (const int64_t block : each_block(walk.blocks())) {
    const auto [part, tile] = walk.tiles.divide(block);
    std::array<Pair<T>, Width> sums = terms.sum(walk, tile, part);
#pragma unroll
    for (int i = 1; i < Width; ++i) {
      if (!walk.across()) sums[0] = sums[0] + sums[i];
    }
#pragma unroll
    for (int i = 0; i < Width; ++i) {
      if (i >= walk.pack_channels()) continue;
      for (int bit = warp_size / 2; bit >= walk.lanes; bit /= 2)
        sums[i] = sums[i] + shuffle_xor(sums[i], bit);
      if (lane_in_warp() < walk.lanes)
        of_warp[warp_in_block() * pitch + lane_in_warp() * walk.pack_channels() + i] = sums[i];
    }
    __syncthreads();

    const int64_t channel = tile * walk.tile_channels() + thread_in_block();
    if (thread_in_block() < walk.tile_channels() && channel < walk.channels) {
      Pair<T> total{};
      for (int warp = 0; warp < warps; ++warp)
        total = total + of_warp[warp * pitch + thread_in_block()];
      T* const result = results + part * (terms.gradient ? 2 : 1) * walk.channels + channel;
      result[0] = total.first / divisor;
      if (terms.gradient) result[walk.channels] = total.second / divisor;
    }
    __syncthreads();
  }
}

void sum_in_parts(Gpu& gpu, const ChannelSums& sums, const Shape& shape, int64_t part_limit,
                  std::byte* results) {
  visit_packs(sums.x->dtype, [&]<class T, int Width>() {
    const ChannelWalk<Width> walk(shape, part_limit);
    const Terms<T, Width> terms{{sums.x, walk.pitch()},
                                {sums.gradient, walk.pitch()},
                                sums.squares,
                                reinterpret_cast<const T*>(sums.mean),
                                reinterpret_cast<const T*>(sums.variance),
                                sums.eps,
                                reinterpret_cast<const Pair<T>*>(sums.row_statistics)};
    const Grid grid = block_for_each(walk.blocks());
    if (walk.parts == 1) {
      return launch(gpu, sum_tiles<T, Width>, grid, walk, terms, static_cast<T>(sums.divisor),
                    reinterpret_cast<T*>(results));
    }
    const Shape parts_shape{walk.parts, (sums.gradient != nullptr ? 2 : 1) * walk.channels, 1};
    const Scratch<T> scratch(gpu, product(parts_shape));
    launch(gpu, sum_tiles<T, Width>, grid, walk, terms, T{1}, scratch.data());
    const View parts = scratch.view(contiguous_layout(parts_shape, dtype_of<T>));
    sum_in_parts(gpu, {.x = &parts, .divisor = sums.divisor}, parts_shape, 1, results);
  });
}

}  // namespace

void sum_channels(Gpu& gpu, const ChannelSums& sums, const Shape& shape, std::byte* results) {
  sum_in_parts(gpu, sums, shape, most_parts, results);
}

}  // namespace weft::cuda
