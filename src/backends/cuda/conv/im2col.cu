// Convolution as matmul: each pixel's window is copied into a row of a matrix, some pixels at a
// time.

#include "backends/cuda/conv/convolution.h"
#include "backends/cuda/conv/direction.h"
#include "backends/cuda/copy.h"
#include "backends/cuda/device/elements.h"
#include "backends/cuda/device/offsets.h"
#include "backends/cuda/device/threads.h"
#include "backends/cuda/launch.h"
#include "backends/cuda/matmul/multiply.h"
#include "core/dtype.h"

namespace weft::cuda {
namespace {

/// Enough to fill a card, and little beside a model's activations.
constexpr int64_t most_window_elements = int64_t{1} << 24;

/// Windows [groups, pixels, R, S, channels of a group], over a channels-last source.
struct Windows {
  Direction<int64_t> rows;
  Direction<int64_t> columns;
  Divisor group_channels;
  int64_t channels;
  bool backwards;
};

template <class T>
__global__ void gather_windows(const __grid_constant__ Windows windows, int64_t first_pixel,
                               const Divisor pixels, int64_t count, const Reals<T> source,
                               const Reals<T> matrix) {
  for (const int64_t i : each_thread(count)) {
    const auto [taps, channel] = windows.group_channels.divide(i);
    const auto [tap_rows, column_tap] = windows.columns.taps.divide(taps);
    const auto [matrix_row, row_tap] = windows.rows.taps.divide(tap_rows);
    const auto [group, pixel] = pixels.divide(matrix_row);
    const auto [image_rows, column] = windows.columns.pixels.divide(first_pixel + pixel);
    const auto [image, row] = windows.rows.pixels.divide(image_rows);

    const int64_t h = windows.rows.source_of(row, row_tap, windows.backwards);
    const int64_t w = windows.columns.source_of(column, column_tap, windows.backwards);
    const int64_t place = (image * windows.rows.source_size + h) * windows.columns.source_size + w;
    const int64_t at = place * windows.channels + group * windows.group_channels.value() + channel;
    matrix.store(i, h < 0 || w < 0 ? T{0} : source.load(at));
  }
}

/// Calls `use(windows, pixels)` for runs of the pixels of `target`: [groups, run, window] of
/// `source`, and [groups, run, channels of a group] of `target` itself.
void for_each_run(Gpu& gpu, const Convolution& convolution, const View& source, const View& target,
                  FunctionRef<void(const View&, const View&)> use) {
  const int64_t groups = convolution.groups;
  const Windows windows{{convolution, &Size2d::height},
                        {convolution, &Size2d::width},
                        Divisor(source.shape[1] / groups),
                        source.shape[1],
                        convolution.unknown == Unknown::x};
  const int64_t depth =
      windows.rows.taps.value() * windows.columns.taps.value() * windows.group_channels.value();
  const int64_t channels = target.shape[1];
  const int64_t pixels = target.numel() / channels;
  const View grouped =
      restrided(target, {groups, pixels, channels / groups}, {channels / groups, channels, 1});

  const int64_t longest =
      even_part(pixels, std::max<int64_t>(most_window_elements / (groups * depth), 1));
  const Scratch<std::byte> scratch(gpu, groups * longest * depth * element_size(source.dtype));
  for (int64_t first = 0; first < pixels; first += longest) {
    const int64_t count = std::min(longest, pixels - first);
    const View matrix = scratch.view(contiguous_layout({groups, count, depth}, source.dtype));
    visit_float_dtype(source.dtype, [&]<class T>() {
      launch(gpu, gather_windows<T>, thread_for_each(matrix.numel()), windows, first,
             Divisor(count), matrix.numel(), source, matrix);
    });
    use(matrix, narrowed(grouped, 1, first, count));
  }
}

/// [groups, filters of a group, R S channels of a group]
View grouped_filters(const View& weight, int64_t groups) {
  const int64_t depth = weight.numel() / weight.shape[0];
  return {contiguous_layout({groups, weight.shape[0] / groups, depth}, weight.dtype), weight.data,
          weight.device};
}

void multiply_for(Gpu& gpu, const Convolution& convolution, MatrixProduct product) {
  product.forbids_tf32 = convolution.is_depthwise();
  multiply(gpu, product);
}

void find_y(Gpu& gpu, const Convolution& convolution) {
  const View filters = transposed(grouped_filters(convolution.weight, convolution.groups));
  for_each_run(gpu, convolution, convolution.x, convolution.y,
               [&](const View& windows, const View& y) {
                 multiply_for(gpu, convolution, {windows, filters, y});
               });
}

void find_x(Gpu& gpu, const Convolution& convolution) {
  const View filters = grouped_filters(convolution.weight, convolution.groups);
  const int64_t channels = convolution.weight.shape[1];
  const int64_t taps = filters.shape[2] / channels;
  const View by_tap = restrided(filters, {filters.shape[0], taps, filters.shape[1], channels},
                                {filters.strides[0], channels, filters.strides[1], 1});
  const StagedInput packed(gpu, by_tap, contiguous_layout(by_tap.shape, by_tap.dtype));
  const View matrices =
      restrided(packed.view(), {filters.shape[0], taps * filters.shape[1], channels},
                {filters.strides[0], channels, 1});
  for_each_run(gpu, convolution, convolution.y, convolution.x,
               [&](const View& windows, const View& x) {
                 multiply_for(gpu, convolution, {windows, matrices, x});
               });
}

void find_weight(Gpu& gpu, const Convolution& convolution) {
  const View filters = grouped_filters(convolution.weight, convolution.groups);
  const StagedOutput sums(gpu, filters,
                          contiguous_layout(filters.shape, compute_dtype(filters.dtype)));
  double kept = 0;
  for_each_run(
      gpu, convolution, convolution.x, convolution.y, [&](const View& windows, const View& y) {
        multiply_for(
            gpu, convolution,
            {.a = transposed(y), .b = windows, .y = sums.view(), .beta = std::exchange(kept, 1)});
      });
  sums.write_back();
}

}  // namespace

void convolve_with_matmul(Gpu& gpu, const Convolution& convolution) {
  switch (convolution.unknown) {
    case Unknown::y: return find_y(gpu, convolution);
    case Unknown::x: return find_x(gpu, convolution);
    case Unknown::weight: return find_weight(gpu, convolution);
  }
}

}  // namespace weft::cuda
