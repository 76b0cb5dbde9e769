#pragma once

#include "backends/cpu/conv/winograd/transforms.h"
#include "backends/cpu/gemm/planning.h"
#include "core/arithmetic.h"
#include "core/blocks.h"
#include "core/parallel.h"
#include "weft/core/shape.h"
#include "weft/core/threads.h"

namespace weft::cpu::winograd {

/// A batch of dense, channels-last images.
template <class T>
struct Images {
  T* data;
  Size2d size;
  int64_t channels;
};

/// The 4x4 tiles that cover a batch of results.
class Tiles {
 public:
  Tiles(int64_t batch, Size2d size)
      : down_(ceil_div(size.height, tile_side)),
        across_(ceil_div(size.width, tile_side)),
        count_(batch * down_ * across_) {}

  [[nodiscard]] int64_t count() const { return count_; }

  /// The square that starts `margin` before a tile. Pixels past the edge are `outside`.
  template <int64_t Side, class T>
  [[nodiscard]] Pixels<T, Side> square(int64_t tile, const Images<T>& images, Size2d margin,
                                       T* outside, int64_t first_channel = 0) const {
    const auto [height, width] = images.size;
    const int64_t image = tile / across_ / down_;
    const int64_t top = tile / across_ % down_ * tile_side - margin.height;
    const int64_t left = tile % across_ * tile_side - margin.width;
    Pixels<T, Side> pixels;
    auto next = pixels.begin();
    for (int64_t row = top; row < top + Side; ++row) {
      for (int64_t column = left; column < left + Side; ++column) {
        const bool inside = row >= 0 && row < height && column >= 0 && column < width;
        const int64_t pixel = (image * height + row) * width + column;
        *next++ = inside ? images.data + pixel * images.channels + first_channel : outside;
      }
    }
    return pixels;
  }

 private:
  int64_t down_;
  int64_t across_;
  int64_t count_;
};

/// A matrix for each point.
class PointMatrices {
 public:
  PointMatrices(int64_t rows, int64_t row_step)
      : row_step_(row_step), step_(odd_lines(rows * row_step)), data_(points * step_) {}

  [[nodiscard]] int64_t row_step() const { return row_step_; }
  [[nodiscard]] Points row(int64_t i) const { return {&data_[i * row_step_], step_}; }
  [[nodiscard]] float* at(int64_t point) const { return &data_[point * step_]; }

 private:
  int64_t row_step_;
  int64_t step_;
  Scratch<float> data_;
};

/// About how long one tile's transform takes.
[[nodiscard]] constexpr int64_t transform_cycles(int64_t channels) { return 12 * channels + 100; }

/// The grain for tiles that are transformed in a loop of their own, which waits on memory.
[[nodiscard]] constexpr int64_t transform_grain(int64_t channels) {
  return grain_for(4 * transform_cycles(channels));
}

}  // namespace weft::cpu::winograd
