#pragma once

#include <algorithm>
#include <cstdint>

#include "core/arithmetic.h"
#include "core/blocks.h"
#include "dispatch/kernels.h"

namespace weft::cpu {

/// The part of a window that lies inside the image, as offsets into a channels-last batch.
struct Taps {
  int64_t first;
  int64_t rows;
  int64_t columns;
  int64_t row_step;
  int64_t column_step;

  [[gnu::always_inline]] void for_each(const auto& body) const {
    for (int64_t r = 0; r < rows; ++r) {
      for (int64_t c = 0; c < columns; ++c) body(first + r * row_step + c * column_step);
    }
  }
};

/// Where each pooling window lies. Rows of the result are numbered through the whole batch.
class PoolWindows {
 public:
  PoolWindows(const kernel::Window& window, const Shape& input, const Shape& output)
      : images_(input[0]),
        channels_(input[1]),
        down_(window, &Size2d::height, input[2], output[2], input[3] * channels_),
        across_(window, &Size2d::width, input[3], output[3], channels_) {}

  [[nodiscard]] int64_t channels() const { return channels_; }
  [[nodiscard]] int64_t row_count() const { return images_ * std::ssize(down_.spans); }
  [[nodiscard]] bool overlap() const { return down_.overlaps || across_.overlaps; }
  /// Whether every pixel is in exactly one window.
  [[nodiscard]] bool tile_exactly() const { return down_.tiles && across_.tiles; }
  [[nodiscard]] int64_t cycles_per_row() const {
    return std::ssize(across_.spans) * ceil_div(channels_, 8) * down_.taps * across_.taps * 2;
  }

  /// Calls `body(taps, the result pixel's offset)` along one row.
  [[gnu::always_inline]] void for_each_in_row(int64_t row, const auto& body) const {
    const int64_t height = std::ssize(down_.spans);
    const Span rows = down_.spans[row % height];
    const int64_t top = row / height * down_.extent + rows.first;
    const int64_t row_step = down_.step;
    const int64_t column_step = across_.step;
    const int64_t channels = channels_;
    int64_t pixel = row * std::ssize(across_.spans) * channels;
    for (const Span columns : across_.spans) {
      const auto visit = [&](int64_t tall, int64_t wide) {
        body(Taps{top + columns.first, tall, wide, row_step, column_step}, pixel);
      };
      // The two usual windows get copies with constant sizes, whose loops unroll.
      if (rows.count == 2 && columns.count == 2) {
        visit(2, 2);
      } else if (rows.count == 3 && columns.count == 3) {
        visit(3, 3);
      } else {
        visit(rows.count, columns.count);
      }
      pixel += channels;
    }
  }

 private:
  struct Span {
    int64_t first;
    int64_t count;
  };

  /// The windows along one axis, whose entries are `unit` elements apart.
  struct Axis {
    Axis(const kernel::Window& window, int64_t Size2d::* axis, int64_t length, int64_t positions,
         int64_t unit)
        : taps(window.size.*axis), step(window.dilation.*axis * unit), extent(length * unit) {
      const int64_t stride = window.stride.*axis;
      const int64_t dilation = window.dilation.*axis;
      overlaps = positions > 1 && dilation * (taps - 1) >= stride;
      tiles =
          dilation == 1 && taps == stride && positions * stride - window.padding.*axis >= length;
      spans.reserve(static_cast<size_t>(positions));
      for (int64_t i = 0; i < positions; ++i) {
        const int64_t start = i * stride - window.padding.*axis;
        const int64_t skipped = start < 0 ? ceil_div(-start, dilation) : 0;
        const int64_t reached = std::min(taps, ceil_div(length - start, dilation));
        spans.push_back({(start + skipped * dilation) * unit, reached - skipped});
      }
    }

    Vector<Span> spans;
    int64_t taps;
    int64_t step;
    int64_t extent;
    bool overlaps;
    bool tiles;
  };

  int64_t images_;
  int64_t channels_;
  Axis down_;
  Axis across_;
};

}  // namespace weft::cpu
