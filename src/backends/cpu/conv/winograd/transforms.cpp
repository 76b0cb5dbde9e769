#include "backends/cpu/conv/winograd/transforms.h"

#include <algorithm>

#include "backends/cpu/prefetch.h"
#include "backends/cpu/simd/isa.h"
#include "core/arithmetic.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/conv/winograd/transforms.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/conv/winograd/lines.h"
#include "backends/cpu/conv/winograd/staging.h"
#include "backends/cpu/simd/transpose.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

using winograd::patch_side;
using winograd::Pixels;
using winograd::Points;
using winograd::taps;
using winograd::tile_side;

/// Transforms a square's columns and then its rows. `read` and `write` take row-major positions.
template <size_t From, size_t To, Line<To> (*Transform)(const Line<From>&)>
HWY_INLINE void transform_square(const auto& read, const auto& write) {
  std::array<Line<From>, To> rows;
#pragma GCC unroll 6
  for (size_t j = 0; j < From; ++j) {
    Line<From> column;
#pragma GCC unroll 6
    for (size_t i = 0; i < From; ++i) column[i] = read(i * From + j);
    const Line<To> result = Transform(column);
#pragma GCC unroll 6
    for (size_t i = 0; i < To; ++i) rows[i][j] = result[i];
  }
#pragma GCC unroll 6
  for (size_t i = 0; i < To; ++i) {
    const Line<To> result = Transform(rows[i]);
#pragma GCC unroll 6
    for (size_t j = 0; j < To; ++j) write(i * To + j, result[j]);
  }
}

/// Writes one point after another, which keeps a single address in a register.
HWY_INLINE auto writer_of(float*& next, int64_t step) {
  return [&next, step](size_t /*point*/, V value) {
    value.store(next);
    next += step;
  };
}

HWY_INLINE auto reader_of(const float* first, int64_t step) {
  return [=](size_t point) { return V::load(first + point * step); };
}

template <size_t Side, Line<6> (*Transform)(const Line<Side>&)>
HWY_FLATTEN void from_pixels(const Pixels<const float, Side>& pixels, int64_t channels, Points to) {
  for_each_vector<float>(channels, [&](int64_t c, int64_t n) {
    float* next = to.data + c;
    transform_square<Side, 6, Transform>([&](size_t i) { return V::load(pixels[i] + c, n); },
                                         writer_of(next, to.step));
  });
}

HWY_INLINE Mask<float> is_not_finite(V value) { return isnan(value * 0); }

HWY_FLATTEN inline bool to_tile(Points from, int64_t channels, const float* bias,
                                const Pixels<float, tile_side>& tile) {
  Mask<float> failed = V::none();
  for_each_vector<float>(channels, [&](int64_t c, int64_t n) {
    const V shift = bias != nullptr ? V::load(bias + c, n) : V(0);
    V sum = 0;
    transform_square<6, 4, points_to_tile>(reader_of(from.data + c, from.step),
                                           [&](size_t i, V value) {
                                             (value + shift).store(tile[i] + c, n);
                                             // Every point has a part in some corner.
                                             if (i == 0 || i == 3 || i == 12 || i == 15)
                                               sum = sum + value;
                                           });
    failed = failed | (V::first(n) & is_not_finite(sum));
  });
  return failed.first() < 0;
}

/// Kernels are transposed through L1 this many at a time.
constexpr int64_t staged_kernels = 16;

HWY_FLATTEN inline void from_kernels(winograd::Kernels kernels, int64_t inputs, int64_t outputs,
                                     int64_t width, Points to) {
  constexpr int64_t widest = 4 * V::count;
  // [input][tap][output]
  HWY_ALIGN float staged[staged_kernels * taps * widest];
  if (outputs < width) std::fill_n(staged, staged_kernels * taps * width, 0);
  const int64_t tap_step = kernels.flipped ? -width : width;

  for (int64_t first = 0; first < inputs; first += staged_kernels) {
    const int64_t count = std::min(staged_kernels, inputs - first);
    stage_kernels(kernels.from(first, 0), count, outputs, width, staged);
    KernelFetcher upcoming(kernels.from(std::min(first + count, inputs - 1), 0), staged_kernels,
                           outputs, count);
    for (int64_t i = 0; i < count; ++i) {
      const float* const kernel = staged + (i * taps + (kernels.flipped ? taps - 1 : 0)) * width;
      upcoming.fetch_share();
      for (int64_t j = 0; j < outputs; j += V::count) {
        float* next = to.data + (first + i) * width + j;
        transform_square<3, 6, kernel_to_points>(
            [&](size_t tap) { return V::load(kernel + static_cast<int64_t>(tap) * tap_step + j); },
            writer_of(next, to.step));
      }
    }
  }
}

HWY_FLATTEN inline bool to_kernels(Points from, int64_t channels, bool accumulates,
                                   float* kernels) {
  constexpr int64_t together = 64;
  HWY_ALIGN float by_tap[taps * together];
  HWY_ALIGN float by_channel[together * taps];
  Mask<float> failed = V::none();
  for (int64_t first = 0; first < channels; first += together) {
    const int64_t count = std::min(together, channels - first);
    for (int64_t c = 0; c < count; c += V::count) {
      float* next = by_tap + c;
      transform_square<6, 3, points_to_kernel>(reader_of(from.data + first + c, from.step),
                                               writer_of(next, together));
    }
    transpose(by_tap, together, taps, count, by_channel, taps);
    float* const to = kernels + first * taps;
    for_each_vector<float>(count * taps, [&](int64_t i, int64_t n) {
      const V value = V::load(by_channel + i, n);
      failed = failed | is_not_finite(value);
      (accumulates ? value + V::load(to + i, n) : value).store(to + i, n);
    });
  }
  return failed.first() < 0;
}

inline winograd::Transforms winograd_transforms() {
  return {from_pixels<patch_side, patch_to_points>, from_kernels, to_tile,
          from_pixels<tile_side, tile_to_points>, to_kernels};
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu {

winograd::Transforms winograd::Transforms::active() {
  return WEFT_FOR_ACTIVE_ISA(winograd_transforms)();
}

}  // namespace weft::cpu
#endif
