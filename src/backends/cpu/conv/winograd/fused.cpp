#include "backends/cpu/conv/winograd/fused.h"

#include <algorithm>
#include <utility>

#include "backends/cpu/prefetch.h"
#include "backends/cpu/simd/isa.h"
#include "core/arithmetic.h"
#include "core/blocks.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/conv/winograd/fused.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/conv/winograd/lines.h"
#include "backends/cpu/conv/winograd/staging.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

using winograd::Kernels;
using winograd::patch_side;
using winograd::Patches;
using winograd::Points;
using winograd::taps;

constexpr int64_t width = 2 * V::count;
/// The sums of this many tiles stay in registers.
constexpr int64_t most_tiles = 6;

/// From `staged` [inputs, taps, width] to `factors` [inputs, the row's points, width].
template <int64_t Row, bool Flipped, int64_t Vectors>
HWY_FLATTEN void transform_row(const float* staged, int64_t inputs, float* factors) {
  for (int64_t i = 0; i < inputs; ++i) {
#pragma GCC unroll 2
    for (int64_t lane = 0; lane < Vectors * V::count; lane += V::count) {
      const auto tap = [&](int64_t n) {
        return V::load(staged + (i * taps + (Flipped ? taps - 1 - n : n)) * width + lane);
      };
      const auto down = [&](int64_t n) {
        return kernel_to_points({tap(n), tap(n + 3), tap(n + 6)})[Row];
      };
      const Line<6> row = kernel_to_points({down(0), down(1), down(2)});
#pragma GCC unroll 6
      for (int64_t j = 0; j < patch_side; ++j) {
        row[j].store(factors + (i * patch_side + j) * width + lane);
      }
    }
  }
}

template <bool Flipped, int64_t Vectors, int64_t... Row>
constexpr auto row_transforms(std::integer_sequence<int64_t, Row...> /*rows*/) {
  return std::array{transform_row<Row, Flipped, Vectors>...};
}

/// One chunk's terms for a few tiles, at one point.
template <int64_t Tiles, int64_t Vectors>
HWY_FLATTEN void multiply_tiles(const float* patches, int64_t tile_step, const float* factors,
                                int64_t inputs, bool accumulates, float* to) {
  V sums[Tiles][Vectors] = {};
#pragma GCC unroll 4
  for (int64_t i = 0; i < inputs; ++i) {
    V factor[Vectors];
    for (int64_t v = 0; v < Vectors; ++v) {
      factor[v] = in_register(V::load(factors + i * patch_side * width + v * V::count));
    }
#pragma GCC unroll 6
    for (int64_t tile = 0; tile < Tiles; ++tile) {
      const V value = patches[tile * tile_step + i];
      for (int64_t v = 0; v < Vectors; ++v) sums[tile][v] = fma(value, factor[v], sums[tile][v]);
    }
  }
#pragma GCC unroll 6
  for (int64_t tile = 0; tile < Tiles; ++tile) {
    for (int64_t v = 0; v < Vectors; ++v) {
      float* const total = to + tile * width + v * V::count;
      (accumulates ? V::load(total) + sums[tile][v] : sums[tile][v]).store(total);
    }
  }
}

template <int64_t Vectors>
HWY_FLATTEN void multiply_vectors(const Patches& patches, Kernels kernels, int64_t outputs,
                                  Points to) {
  constexpr auto rows = std::make_integer_sequence<int64_t, patch_side>();
  static constexpr std::array transforms{row_transforms<false, Vectors>(rows),
                                         row_transforms<true, Vectors>(rows)};
  static constexpr std::array products{multiply_tiles<1, Vectors>, multiply_tiles<2, Vectors>,
                                       multiply_tiles<3, Vectors>, multiply_tiles<4, Vectors>,
                                       multiply_tiles<5, Vectors>, multiply_tiles<6, Vectors>};
  const int64_t depth = patches.depth;
  const Scratch<float> space(depth * (taps + patch_side) * width);
  float* const staged = space.data();
  float* const factors = staged + depth * taps * width;
  // Spare lanes are never used, but stale bytes there could be slow subnormals.
  if (outputs < Vectors * V::count) std::fill_n(staged, depth * taps * width, 0);
  // Groups share the tiles evenly: one with too few waits on its own sums.
  const int64_t groups = ceil_div(patches.tiles, most_tiles);
  const int64_t least_tiles = patches.tiles / groups;
  const int64_t longer_groups = patches.tiles % groups;

  for (int64_t first = 0; first < patches.inputs; first += depth) {
    const int64_t inputs = std::min(depth, patches.inputs - first);
    stage_kernels(kernels.from(first, 0), inputs, outputs, width, staged);
    // After the last chunk comes the first of the next outputs.
    const bool is_last = first + inputs == patches.inputs;
    KernelFetcher next(is_last ? kernels.from(0, outputs) : kernels.from(first + depth, 0), depth,
                       width, groups * winograd::points);
    const Points chunk = patches.from(0, first);
    for (int64_t row = 0; row < patch_side; ++row) {
      transforms[kernels.flipped ? 1 : 0][row](staged, inputs, factors);
      for (int64_t column = 0; column < patch_side; ++column) {
        const int64_t point = row * patch_side + column;
        for (int64_t group = 0, tile = 0; group < groups; ++group) {
          const int64_t tiles = least_tiles + (group < longer_groups ? 1 : 0);
          next.fetch_share();
          products[tiles - 1](chunk.at(point) + tile * depth, depth, factors + column * width,
                              inputs, first > 0, to.at(point) + tile * width);
          tile += tiles;
        }
      }
    }
  }
}

inline void multiply_fused(const Patches& patches, Kernels kernels, int64_t outputs, Points to) {
  (outputs > V::count ? multiply_vectors<2> : multiply_vectors<1>)(patches, kernels, outputs, to);
}

inline winograd::FusedProduct fused_product() { return {V::count, width, multiply_fused}; }

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu {

winograd::FusedProduct winograd::FusedProduct::active() {
  return WEFT_FOR_ACTIVE_ISA(fused_product)();
}

}  // namespace weft::cpu
#endif
