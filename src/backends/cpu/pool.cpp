// Max pooling over channels-last images, with one channel in each lane.

#include <algorithm>

#include "backends/cpu/copy.h"
#include "backends/cpu/kernels.h"
#include "backends/cpu/pool_windows.h"
#include "backends/cpu/prefetch.h"
#include "backends/cpu/simd/isa.h"
#include "core/dtype.h"
#include "core/parallel.h"
#include "weft/core/threads.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/pool.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/lanes.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

/// One vector of channels of one window.
template <class T>
struct Window {
  int64_t first;
  int64_t rows;
  int64_t columns;
  int64_t row_step;
  int64_t column_step;
  /// Lanes that hold channels, and lanes that may be read from the input.
  int64_t width;
  int64_t readable;
  int64_t result;
  /// Lanes that may be touched at the result: all, if later windows of the row own the excess.
  int64_t result_width;
  /// Whether a whole vector may be stored at each tap, because later taps overwrite the excess.
  bool may_spill;

  /// Calls `body(the tap's offset, its number)`.
  HWY_INLINE void for_each_tap(const auto& body) const {
    for (int64_t r = 0; r < rows; ++r) {
      for (int64_t c = 0; c < columns; ++c) {
        body(first + r * row_step + c * column_step, r * columns + c);
      }
    }
  }

  /// In each lane, the number of the tap that wins.
  [[nodiscard]] HWY_INLINE Lanes<T> winner(const T* x) const {
    Lanes<T> largest = Largest::identity<T>;
    Lanes<T> found = 0;
    for_each_tap([&](int64_t at, int64_t tap) {
      const auto value = Lanes<T>::load(x + at, readable);
      const Mask<T> wins = (value > largest) | isnan(value);
      largest = where(wins, value, largest);
      found = where(wins, tap, found);
    });
    return found;
  }
};

template <class T>
HWY_INLINE void for_each_window(const PoolRow row, const auto& body) {
  constexpr int64_t lanes = Lanes<T>::count;
  // Masked loads defeat AMD's prefetcher, so where it is safe a load runs on into the next pixel.
  const bool may_overrun = row.slack >= lanes;
  int64_t result = row.result_offset;
  const int64_t last_whole =
      result + (std::ssize(row.columns) - 1) * row.pixel + row.channels - lanes;
  const TapSpan* columns = row.columns.data();
  const TapSpan* const end = columns + row.columns.size();

  // Takes the next windows, for as long as they are `wide`. GCC would not inline it by itself.
  const auto visit = [&](int64_t tall, int64_t wide, bool overruns,
                         bool is_one_vector) __attribute__((always_inline)) {
    for (; columns != end && columns->count == wide; ++columns, result += row.pixel) {
      const bool may_spill =
          HWY_TARGET == HWY_AVX2 && row.pixel < lanes &&
          columns->offset + (wide - 1) * row.column_step + lanes <= row.tiled_width;
      const auto visit_vector = [&](int64_t c, int64_t n) {
        body(Window<T>{row.rows.offset + columns->offset + c, tall, wide, row.row_step,
                       row.column_step, n, overruns ? lanes : n, result + c,
                       result + c <= last_whole ? lanes : n, may_spill});
      };
      is_one_vector ? visit_vector(0, row.channels)
                    : for_each_vector<T>(row.channels, visit_vector);
    }
  };
  while (columns != end) {
    // The usual windows get copies with constant sizes, whose loops unroll.
    if (may_overrun && row.rows.count == 2 && columns->count == 2) {
      row.channels <= lanes ? visit(2, 2, true, true) : visit(2, 2, true, false);
    } else if (may_overrun && row.rows.count == 3 && columns->count == 3) {
      visit(3, 3, true, false);
    } else {
      visit(row.rows.count, columns->count, may_overrun, false);
    }
  }
}

/// Short rows are read in an order that the hardware cannot follow, so they are fetched early.
template <class T>
constexpr int64_t ahead = 4096 / sizeof(T);

template <class T>
HWY_FLATTEN void pool_row(const PoolRow& row, const T* x, T* y) {
  using V = Lanes<T>;
  for_each_window<T>(row, [=](const Window<T>& window) {
    V largest = Largest::identity<T>;
    Mask<T> has_nan = V::none();
    window.for_each_tap([&](int64_t at, int64_t /*tap*/) {
      const V value = V::load(x + at, window.readable);
      prefetch(x, at + ahead<T>);
      largest = greater_or(value, largest);
      has_nan = has_nan | isnan(value);
    });
    prefetch(y, window.result + ahead<T>);
    where(has_nan, std::numeric_limits<T>::quiet_NaN(), largest)
        .store(y + window.result, window.result_width);
  });
}

/// What `values` has at each window's winner.
template <class T>
HWY_FLATTEN void gather_row(const PoolRow& row, const T* x, const T* values, T* y) {
  using V = Lanes<T>;
  for_each_window<T>(row, [=](const Window<T>& window) {
    const V winner = window.winner(x);
    V chosen = 0;
    window.for_each_tap([&](int64_t at, int64_t tap) {
      chosen = where(winner == tap, V::load(values + at, window.readable), chosen);
    });
    chosen.store(y + window.result, window.result_width);
  });
}

/// Sends each gradient to its window's winner, and zeros to the rest; adding if windows overlap.
template <class T>
HWY_FLATTEN void scatter_row(const PoolRow& row, bool adds, const T* x, const T* g, T* dx) {
  using V = Lanes<T>;
  for_each_window<T>(row, [=](const Window<T>& window) {
    const V winner = window.winner(x);
    const V gradient = V::load(g + window.result, window.result_width);
    prefetch(g, window.result + ahead<T>);
    window.for_each_tap([&](int64_t at, int64_t tap) {
      const V share = where(winner == tap, gradient, 0);
      prefetch(x, at + ahead<T>);
      prefetch(dx, at + ahead<T>);
      if (window.may_spill) {
        share.store(dx + at);
      } else {
        (adds ? V::load(dx + at, window.width) + share : share).store(dx + at, window.width);
      }
    });
  });
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu {

void run(const kernel::MaxPool2d& op, Views in, Views out) {
  const PoolWindows windows(op, in[0].shape, out[0].shape);
  const StagedInput x(in[0], image_layout(in[0]));
  const StagedOutput y(out[0], image_layout(out[0]));
  const auto for_each_row = [&](const auto& body) {
    parallel_for(windows.row_count(), grain_for(windows.cycles_per_row()),
                 [&](int64_t begin, int64_t end) { windows.for_each_row(begin, end, body); });
  };

  if (in.optional(1) == nullptr) {
    visit_compute_dtype(in[0].dtype, [&]<class T>() {
      const auto pool = WEFT_FOR_ACTIVE_ISA(pool_row<T>);
      for_each_row([&](const PoolRow& row) { pool(row, x.data<T>(), y.data<T>()); });
    });
  } else {
    const StagedInput values(in[1], x.view());
    visit_float_dtype(in[0].dtype, [&]<class T>() {
      const auto gather = WEFT_FOR_ACTIVE_ISA(gather_row<T>);
      for_each_row(
          [&](const PoolRow& row) { gather(row, x.data<T>(), values.data<T>(), y.data<T>()); });
    });
  }
  y.write_back();
}

void run(const kernel::MaxPool2dGradient& op, Views in, Views out) {
  const PoolWindows windows(op, in[0].shape, in[1].shape);
  const StagedInput x(in[0], image_layout(in[0]));
  const StagedInput g(in[1], image_layout(in[1]));
  const StagedOutput dx(out[0], x.view());
  const int64_t images = in[0].shape[0];
  const int64_t image_size = in[0].numel() / images;
  const int64_t rows = in[1].shape[2];

  // Windows in neighbouring rows may overlap, so threads share out images. If those are too few,
  // they share each one's channels too, in whole cache lines.
  const int64_t channels = in[0].shape[1];
  const int64_t width = round_up(ceil_div(channels, ceil_div(get_num_threads(), images)), 16);
  const int64_t cuts = ceil_div(channels, width);
  if (cuts > 1 && !windows.tile_exactly()) fill(dx.view(), 0);
  const int64_t grain = grain_for(2 * rows * windows.cycles_per_row() / cuts);
  visit_float_dtype(in[0].dtype, [&]<class T>() {
    const auto scatter = WEFT_FOR_ACTIVE_ISA(scatter_row<T>);
    parallel_for(images * cuts, grain, [&](int64_t begin, int64_t end) {
      for (int64_t task = begin; task < end; ++task) {
        const int64_t image = task / cuts;
        const int64_t first = task % cuts * width;
        if (cuts == 1 && !windows.tile_exactly()) {
          std::fill_n(dx.data<T>() + image * image_size, image_size, 0);
        }
        windows.for_each_row(image * rows, (image + 1) * rows, [&](const PoolRow& row) {
          scatter(row.in_channels(first, std::min(width, channels - first)), windows.overlap(),
                  x.data<T>(), g.data<T>(), dx.data<T>());
        });
      }
    });
  });
  dx.write_back();
}

}  // namespace weft::cpu
#endif
