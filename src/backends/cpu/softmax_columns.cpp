#include "backends/cpu/softmax_columns.h"

#include <algorithm>
#include <array>

#include "backends/cpu/copy.h"
#include "backends/cpu/softmax_column_loops.h"
#include "core/arithmetic.h"
#include "core/dtype.h"
#include "core/parallel.h"

namespace weft::cpu {
namespace {

/// A whole number of vectors on any processor.
constexpr int64_t vector_multiple = 16;
constexpr int64_t band_rows = 32;

/// Cores that write to parts of the same short rows keep taking lines from each other. Bands avoid
/// that, but their results meet on one thread, so there must be enough rows to pay for it.
bool suits_bands(int64_t rows, int64_t columns) {
  return rows > band_rows && columns <= std::min<int64_t>(8 * rows, 2048);
}

/// Each thread takes strips of columns through all three passes.
template <class T>
void run_in_strips(Columns<T> all, int64_t matrices) {
  constexpr int64_t widest = 256;
  const auto loops = ColumnLoops<T>::active();
  // A strip of the input and of the result stay in L2 between the passes.
  const int64_t width =
      even_part(all.count, std::clamp<int64_t>(2048 / all.rows * 16, 32, widest), vector_multiple);
  const int64_t across = ceil_div(all.count, width);
  parallel_for(matrices * across, grain_for(2 * all.rows * width), [&](int64_t begin, int64_t end) {
    alignas(block_alignment) std::array<T, widest> largest;
    alignas(block_alignment) std::array<T, widest> sums;
    for (int64_t i = begin; i < end; ++i) {
      const int64_t column = i % across * width;
      const Columns<T> strip =
          all.part(i / across * all.rows, column, all.rows, std::min(width, all.count - column));
      loops.find_largest(strip, largest.data());
      loops.sum_powers(strip, largest.data(), sums.data());
      loops.to_scales(strip, sums.data());
      loops.scale(strip, largest.data(), sums.data());
    }
  });
}

/// Each thread takes bands of whole rows, and the bands' results meet between the passes.
template <class T>
void run_in_bands(Columns<T> all) {
  const auto loops = ColumnLoops<T>::active();
  const int64_t height = even_part(all.rows, band_rows);
  const int64_t bands = ceil_div(all.rows, height);
  const int64_t room = round_up(all.count, vector_multiple);
  const Scratch<T> of_bands(bands * room);
  const Scratch<T> largest(room);
  // Every pass is cut alike, so that a band is always written by the same core.
  const auto for_each_band = [&](const auto& body) {
    parallel_for(bands, grain_for(height * all.count), [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        body(all.part(i * height, 0, std::min(height, all.rows - i * height), all.count),
             &of_bands[i * room]);
      }
    });
  };

  for_each_band(loops.find_largest);
  loops.find_largest({of_bands.data(), nullptr, bands, all.count, room, false}, largest.data());
  for_each_band([&](Columns<T> band, T* sums) { loops.sum_powers(band, largest.data(), sums); });
  T* const sums = of_bands.data();
  for (int64_t band = 1; band < bands; ++band) {
    for (int64_t i = 0; i < all.count; ++i) sums[i] += of_bands[band * room + i];
  }
  loops.to_scales(all, sums);
  for_each_band([&](Columns<T> band, T* /*own*/) { loops.scale(band, largest.data(), sums); });
}

}  // namespace

void softmax_down_columns(const kernel::Softmax& op, const View& input, const View& result) {
  const StagedInput x(input, dense_like(result, compute_dtype(result.dtype)));
  const StagedOutput y(result, x.view());
  const int64_t rows = result.shape[op.dim];
  const int64_t step = result.strides[op.dim];
  const int64_t matrices = result.numel() / (rows * step);
  visit_float_dtype(result.dtype, [&]<class T>() {
    const Columns<T> all{x.data<T>(), y.data<T>(), rows, step, step, op.log};
    if (matrices == 1 && suits_bands(rows, step)) {
      run_in_bands(all);
    } else {
      run_in_strips(all, matrices);
    }
  });
  y.write_back();
}

}  // namespace weft::cpu
