#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "core/arithmetic.h"
#include "core/blocks.h"
#include "dispatch/kernels.h"

namespace weft::cpu {

/// The taps of a window that lie inside the image, along one axis.
struct TapSpan {
  int64_t offset;
  int64_t count;
};

/// The windows of one row of the result. Offsets are in elements of channels-last batches.
struct PoolRow {
  TapSpan rows;
  std::span<const TapSpan> columns;
  int64_t row_step;
  int64_t column_step;
  /// Elements in a pixel, and those of them to work on.
  int64_t pixel;
  int64_t channels;
  int64_t result_offset;
  /// Elements in the batch after the last image row that these windows touch.
  int64_t slack;
  /// Elements in an image row, if every pixel is in exactly one window; otherwise 0.
  int64_t tiled_width;

  /// The same windows, in `count` channels from `first`.
  [[nodiscard]] PoolRow in_channels(int64_t first, int64_t count) const {
    PoolRow part = *this;
    part.rows.offset += first;
    part.result_offset += first;
    part.channels = count;
    return part;
  }
};

/// Where each pooling window lies. Rows of the result are numbered through the whole batch.
class PoolWindows {
 public:
  PoolWindows(const kernel::MaxPool2d& op, const Shape& input, const Shape& output)
      : images_(input[0]),
        channels_(input[1]),
        down_(op, &Size2d::height, input[2], output[2], input[3] * channels_),
        across_(op, &Size2d::width, input[3], output[3], channels_) {}

  [[nodiscard]] int64_t row_count() const { return images_ * std::ssize(down_.spans); }
  [[nodiscard]] bool overlap() const { return down_.overlaps || across_.overlaps; }
  /// Whether every pixel is in exactly one window.
  [[nodiscard]] bool tile_exactly() const { return down_.tiles && across_.tiles; }
  [[nodiscard]] int64_t cycles_per_row() const {
    return std::ssize(across_.spans) * ceil_div(channels_, 8) * down_.taps * across_.taps * 2;
  }

  void for_each_row(int64_t begin, int64_t end, const auto& body) const {
    const int64_t height = std::ssize(down_.spans);
    const int64_t result_step = std::ssize(across_.spans) * channels_;
    PoolRow row{.rows = {},
                .columns = across_.spans,
                .row_step = down_.step,
                .column_step = across_.step,
                .pixel = channels_,
                .channels = channels_,
                .result_offset = begin * result_step,
                .slack = 0,
                .tiled_width = tile_exactly() ? across_.extent : 0};
    int64_t image = begin / height * down_.extent;
    for (int64_t i = begin % height; begin < end; ++begin, row.result_offset += result_step) {
      row.rows = {image + down_.spans[i].offset, down_.spans[i].count};
      const int64_t last = row.rows.offset + (row.rows.count - 1) * down_.step;
      row.slack = images_ * down_.extent - last - across_.extent;
      body(row);
      if (++i < height) continue;
      i = 0;
      image += down_.extent;
    }
  }

 private:
  /// The windows along one axis, whose entries are `unit` elements apart.
  struct Axis {
    Axis(const kernel::MaxPool2d& op, int64_t Size2d::* axis, int64_t length, int64_t positions,
         int64_t unit)
        : step(unit), extent(length * unit) {
      spans.reserve(static_cast<size_t>(positions));
      op.window ? slide(*op.window, axis, length, positions, unit) : adapt(length, positions, unit);
    }

    void adapt(int64_t length, int64_t positions, int64_t unit) {
      taps = ceil_div(length, positions);
      tiles = length % positions == 0;
      overlaps = !tiles;
      for (int64_t i = 0; i < positions; ++i) {
        const int64_t start = i * length / positions;
        spans.push_back({start * unit, ceil_div((i + 1) * length, positions) - start});
      }
    }

    void slide(const kernel::Window& window, int64_t Size2d::* axis, int64_t length,
               int64_t positions, int64_t unit) {
      const int64_t stride = window.stride.*axis;
      const int64_t dilation = window.dilation.*axis;
      taps = window.size.*axis;
      step = dilation * unit;
      overlaps = positions > 1 && dilation * (taps - 1) >= stride;
      tiles =
          dilation == 1 && taps == stride && positions * stride - window.padding.*axis >= length;
      for (int64_t i = 0; i < positions; ++i) {
        const int64_t start = i * stride - window.padding.*axis;
        const int64_t skipped = start < 0 ? ceil_div(-start, dilation) : 0;
        const int64_t reached = std::min(taps, ceil_div(length - start, dilation));
        spans.push_back({(start + skipped * dilation) * unit, reached - skipped});
      }
    }

    Vector<TapSpan> spans;
    /// In a typical window.
    int64_t taps = 0;
    int64_t step;
    int64_t extent;
    bool overlaps = false;
    bool tiles = false;
  };

  int64_t images_;
  int64_t channels_;
  Axis down_;
  Axis across_;
};

}  // namespace weft::cpu
