#include "backends/cpu/conv/winograd/fused.h"

#include <algorithm>
#include <utility>

#include "backends/cpu/prefetch.h"
#include "backends/cpu/simd/isa.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/conv/winograd/fused.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/conv/winograd/lines.h"
#include "backends/cpu/simd/transpose.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

using winograd::FusedProduct;
using winograd::patch_side;
using winograd::points;
using winograd::taps;

/// Inputs in one chain of multiply-adds. Their kernels and patches stay in L1.
constexpr int64_t chunk_inputs = 32;

struct Chunk {
  int64_t inputs;
  /// [inputs, taps, lanes]
  const float* staged;
  /// [inputs, points] for each tile.
  std::array<const float*, FusedProduct::tile_group> patches;
  winograd::Kernels source;
};

/// Asks for a little of the next chunk's kernels, so that all of them arrive during this one.
HWY_INLINE void prefetch_share(const winograd::Kernels& kernels, int64_t input, int64_t row) {
  constexpr int64_t inputs_an_output = chunk_inputs / V::count;
  constexpr int64_t share = taps * V::count / patch_side;
  const int64_t at = input / inputs_an_output * kernels.output_step + chunk_inputs * taps +
                     (input % inputs_an_output * patch_side + row) * share;
  prefetch(kernels.data, at);
  prefetch(kernels.data, at + share);
}

/// The sums of one row of points fill the registers.
template <int64_t Row>
HWY_INLINE void add_row_of_points(const Chunk& chunk, winograd::Points to) {
  constexpr int64_t tiles = FusedProduct::tile_group;
  std::array<V, patch_side * tiles> sums;
  const auto for_each_sum = [&](const auto& body) {
#pragma GCC unroll 24
    for (int64_t n = 0; n < patch_side * tiles; ++n) body(sums[n], n / tiles, n % tiles);
  };

  for_each_sum([](V& sum, int64_t /*column*/, int64_t /*tile*/) { sum = 0; });
  for (int64_t i = 0; i < chunk.inputs; ++i) {
    prefetch_share(chunk.source, i, Row);
    const auto tap = [&](int64_t n) { return V::load(chunk.staged + (i * taps + n) * V::count); };
    const auto down = [&](int64_t n) {
      return kernel_to_points({tap(n), tap(n + 3), tap(n + 6)})[Row];
    };
    const Line<6> factors = kernel_to_points({down(0), down(1), down(2)});
    for_each_sum([&](V& sum, int64_t column, int64_t tile) {
      sum = fma(chunk.patches[tile][i * points + Row * patch_side + column], factors[column], sum);
    });
  }
  for_each_sum([&](V sum, int64_t column, int64_t tile) {
    float* const total = to.at(Row * patch_side + column) + tile * V::count;
    (V::load(total) + sum).store(total);
  });
}

HWY_FLATTEN inline void add_fused(winograd::Kernels kernels, int64_t inputs, int64_t outputs,
                                  const float* patches, int64_t tiles, winograd::Points to) {
  HWY_ALIGN float staged[chunk_inputs * taps * V::count];
  if (outputs < V::count) std::ranges::fill(staged, 0);
  for (int64_t first = 0; first < inputs; first += chunk_inputs) {
    Chunk chunk{std::min(chunk_inputs, inputs - first), staged, {}, kernels};
    chunk.source.data += first * taps;
    transpose(chunk.source.data, kernels.output_step, outputs, chunk.inputs * taps, staged,
              V::count);
    for (int64_t tile = 0; tile < tiles; tile += FusedProduct::tile_group) {
      for (int64_t t = 0; t < FusedProduct::tile_group; ++t) {
        chunk.patches[t] = patches + (std::min(tile + t, tiles - 1) * inputs + first) * points;
      }
      [&]<int64_t... Row>(std::integer_sequence<int64_t, Row...>) {
        (add_row_of_points<Row>(chunk, {to.data + tile * V::count, to.step}), ...);
      }(std::make_integer_sequence<int64_t, patch_side>());
    }
  }
}

inline FusedProduct fused_product() { return {HWY_TARGET == HWY_AVX3 ? add_fused : nullptr}; }

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu {

winograd::FusedProduct winograd::FusedProduct::active() {
  return WEFT_FOR_ACTIVE_ISA(fused_product)();
}

}  // namespace weft::cpu
#endif
