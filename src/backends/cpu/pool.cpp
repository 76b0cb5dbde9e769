// Max pooling over channels-last images, with one channel in each lane.

#include <algorithm>

#include "backends/cpu/copy.h"
#include "backends/cpu/kernels.h"
#include "backends/cpu/pool_windows.h"
#include "backends/cpu/simd/isa.h"
#include "core/dtype.h"
#include "core/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/pool.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/lanes.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

/// The largest of each window in one row of the result.
template <class T>
HWY_FLATTEN void pool_row(const PoolWindows& windows, int64_t row, const T* x, T* y) {
  using V = Lanes<T>;
  windows.for_each_in_row(row, [=, channels = windows.channels()](Taps taps, int64_t pixel) {
    for_each_vector<T>(channels, [&](int64_t c, int64_t n) {
      V largest = Largest::identity<T>;
      Mask<T> has_nan = V::first(0);
      taps.for_each([&](int64_t at) {
        const V value = V::load(x + at + c, n);
        largest = hn::Max(value.raw, largest.raw);
        has_nan = has_nan | isnan(value);
      });
      where(has_nan, std::numeric_limits<T>::quiet_NaN(), largest).store(y + pixel + c, n);
    });
  });
}

/// In each lane, the number of the tap that wins the window.
template <class T>
HWY_INLINE Lanes<T> winners(const Taps& taps, const T* x, int64_t n) {
  using V = Lanes<T>;
  V largest = Largest::identity<T>;
  V winner = 0;
  V tap = 0;
  taps.for_each([&](int64_t at) {
    const V value = V::load(x + at, n);
    const Mask<T> wins = (value > largest) | isnan(value);
    largest = where(wins, value, largest);
    winner = where(wins, tap, winner);
    tap = tap + 1;
  });
  return winner;
}

/// What `values` has at each window's winner, for one row of the result.
template <class T>
HWY_FLATTEN void gather_row(const PoolWindows& windows, int64_t row, const T* x, const T* values,
                            T* y) {
  using V = Lanes<T>;
  windows.for_each_in_row(row, [=, channels = windows.channels()](Taps taps, int64_t pixel) {
    for_each_vector<T>(channels, [&](int64_t c, int64_t n) {
      const V winner = winners(taps, x + c, n);
      V chosen = 0;
      V tap = 0;
      taps.for_each([&](int64_t at) {
        chosen = where(winner == tap, V::load(values + at + c, n), chosen);
        tap = tap + 1;
      });
      chosen.store(y + pixel + c, n);
    });
  });
}

/// Sends each gradient in one row of `g` to its window's winner.
template <class T>
HWY_FLATTEN void scatter_row(const PoolWindows& windows, int64_t row, const T* x, const T* g,
                             T* dx) {
  using V = Lanes<T>;
  const bool adds = windows.overlap();
  windows.for_each_in_row(row, [=, channels = windows.channels()](Taps taps, int64_t pixel) {
    for_each_vector<T>(channels, [&](int64_t c, int64_t n) {
      const V winner = winners(taps, x + c, n);
      const V gradient = V::load(g + pixel + c, n);
      V tap = 0;
      taps.for_each([&](int64_t at) {
        const V share = where(winner == tap, gradient, 0);
        (adds ? V::load(dx + at + c, n) + share : share).store(dx + at + c, n);
        tap = tap + 1;
      });
    });
  });
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu {
namespace {

Layout staged_layout(const View& images) {
  return channels_last_layout(images.shape, compute_dtype(images.dtype));
}

}  // namespace

void run(const kernel::MaxPool2d& op, Views in, Views out) {
  const PoolWindows windows(op.window, in[0].shape, out[0].shape);
  const StagedInput x(in[0], staged_layout(in[0]));
  const StagedOutput y(out[0], staged_layout(out[0]));
  const auto for_each_row = [&](const auto& body) {
    parallel_for(windows.row_count(), grain_for(windows.cycles_per_row()),
                 [&](int64_t begin, int64_t end) {
                   for (int64_t row = begin; row < end; ++row) body(row);
                 });
  };

  if (in.optional(1) == nullptr) {
    visit_compute_dtype(in[0].dtype, [&]<class T>() {
      const auto pool = WEFT_FOR_ACTIVE_ISA(pool_row<T>);
      for_each_row([&](int64_t row) { pool(windows, row, x.data<T>(), y.data<T>()); });
    });
  } else {
    const StagedInput values(in[1], x.view());
    visit_float_dtype(in[0].dtype, [&]<class T>() {
      const auto gather = WEFT_FOR_ACTIVE_ISA(gather_row<T>);
      for_each_row(
          [&](int64_t row) { gather(windows, row, x.data<T>(), values.data<T>(), y.data<T>()); });
    });
  }
  y.write_back();
}

void run(const kernel::MaxPool2dGradient& op, Views in, Views out) {
  const PoolWindows windows(op.window, in[0].shape, in[1].shape);
  const StagedInput x(in[0], staged_layout(in[0]));
  const StagedInput g(in[1], staged_layout(in[1]));
  const StagedOutput dx(out[0], x.view());
  const int64_t images = in[0].shape[0];
  const int64_t image_size = in[0].numel() / images;
  const int64_t rows = in[1].shape[2];

  // Windows in neighbouring rows may overlap, so an image stays on one thread.
  visit_float_dtype(in[0].dtype, [&]<class T>() {
    const auto scatter = WEFT_FOR_ACTIVE_ISA(scatter_row<T>);
    parallel_for(images, grain_for(2 * rows * windows.cycles_per_row()),
                 [&](int64_t begin, int64_t end) {
                   for (int64_t image = begin; image < end; ++image) {
                     if (!windows.tile_exactly()) {
                       std::fill_n(dx.data<T>() + image * image_size, image_size, 0);
                     }
                     for (int64_t row = image * rows; row < (image + 1) * rows; ++row) {
                       scatter(windows, row, x.data<T>(), g.data<T>(), dx.data<T>());
                     }
                   }
                 });
  });
  dx.write_back();
}

}  // namespace weft::cpu
#endif
