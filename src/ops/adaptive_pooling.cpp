// Pooling to a given size. Unless that divides the old one, windows overlap and differ in length.

#include <algorithm>
#include <numeric>

#include "core/arithmetic.h"
#include "ops/blend.h"
#include "ops/checks.h"
#include "ops/pooling.h"
#include "ops/resample.h"
#include "ops/result_layout.h"
#include "weft/ops/elementwise.h"
#include "weft/ops/pooling.h"
#include "weft/ops/reduction.h"

namespace weft {
namespace {

/// The `count` windows that lie over the `size` entries of one dimension.
class Bins {
 public:
  Bins(std::string_view op, int dim, int64_t size, int64_t count)
      : op_(op), dim_(dim), size_(size), count_(count) {}

  [[nodiscard]] bool is_even() const { return size_ % count_ == 0; }

  /// A window starts at a multiple of `gcd / count` of an entry, and the latest start reaches most.
  [[nodiscard]] int64_t longest() const {
    return ceil_div(size_ + count_ - std::gcd(size_, count_), count_);
  }

  /// The windows side by side, with a short one's last entry repeated up to the longest.
  [[nodiscard]] Tensor spread(Tensor images) const {
    if (is_even()) return images;
    const int64_t slots = longest();
    return resampled(op_, images, dim_, count_ * slots, [&](int64_t i) {
      return std::min(start(i / slots) + i % slots, end(i / slots) - 1);
    });
  }

  [[nodiscard]] Blending sums() const {
    return {size_, count_, [*this](int64_t i, Blending::Tap tap) {
              for (int64_t entry = start(i), last = end(i) - 1; entry <= last; ++entry)
                tap(entry, 1);
            }};
  }

  /// Each window's length, to broadcast against `pooled`.
  [[nodiscard]] Tensor lengths(const Tensor& pooled) const {
    return table_along(pooled, dim_, count_, pooled.dtype(),
                       [&](int64_t i) { return end(i) - start(i); });
  }

 private:
  [[nodiscard]] int64_t start(int64_t i) const { return i * size_ / count_; }
  [[nodiscard]] int64_t end(int64_t i) const { return ceil_div((i + 1) * size_, count_); }

  std::string_view op_;
  int dim_;
  int64_t size_;
  int64_t count_;
};

struct Grid {
  Grid(const Spatial& input, const Tensor& x, Size2d output_size)
      : rows(input.op(), 2, input.size().height, output_size.height),
        columns(input.op(), 3, input.size().width, output_size.width) {
    input.require_entries();
    input.require_range("size of x", input.size(), 1);
    input.require_range("output size", output_size, 1);
    const int64_t planes = x.numel() / input.size().height / input.size().width;
    result_layout(input.op(), {planes, output_size.height, output_size.width}, x.dtype());
  }

  [[nodiscard]] Size2d longest() const { return {rows.longest(), columns.longest()}; }

  Bins rows;
  Bins columns;
};

Tensor adaptive_max_pool(const Spatial& input, Size2d output_size, Tensor x) {
  const Grid grid(input, x, output_size);
  const auto maxima = [&](Size2d size, Tensor images) {
    return window_maxima(input, {size, size, 0, 1}, false, std::move(images));
  };
  Tensor images = grid.columns.spread(input.to_images(std::move(x)));
  if (grid.rows.is_even()) return input.from_images(maxima(grid.longest(), std::move(images)));
  // Along each row first, which leaves less to spread, and still lets the first of equals win.
  images = maxima({1, grid.columns.longest()}, std::move(images));
  return input.from_images(maxima({grid.rows.longest(), 1}, grid.rows.spread(std::move(images))));
}

Tensor adaptive_avg_pool(const Spatial& input, Size2d output_size, Tensor x) {
  require_floating(input.op(), "x", x.dtype());
  const Grid grid(input, x, output_size);
  Tensor images = input.to_images(std::move(x));
  if (output_size == Size2d(1)) {
    return input.from_images(mean(std::move(images), {2, 3}, {.keepdim = true}));
  }
  if (grid.rows.is_even() && grid.columns.is_even()) {
    return input.from_images(avg_pool2d(std::move(images), grid.longest()));
  }
  // The division comes last, so that the mean of equal whole numbers is exact.
  const DType dtype = images.dtype();
  Tensor sums = blended(input.op(), std::move(images).to(compute_dtype(dtype)), grid.rows.sums(),
                        grid.columns.sums());
  const Tensor counts = grid.rows.lengths(sums) * grid.columns.lengths(sums);
  return input.from_images((std::move(sums) / counts).to(dtype));
}

}  // namespace

Tensor adaptive_avg_pool1d(Tensor x, int64_t output_size) {
  const Spatial input("adaptive_avg_pool1d", 1, x);
  return adaptive_avg_pool(input, {1, output_size}, std::move(x));
}

Tensor adaptive_avg_pool2d(Tensor x, Size2d output_size) {
  const Spatial input("adaptive_avg_pool2d", 2, x);
  return adaptive_avg_pool(input, output_size, std::move(x));
}

Tensor adaptive_max_pool1d(Tensor x, int64_t output_size) {
  const Spatial input("adaptive_max_pool1d", 1, x);
  return adaptive_max_pool(input, {1, output_size}, std::move(x));
}

Tensor adaptive_max_pool2d(Tensor x, Size2d output_size) {
  const Spatial input("adaptive_max_pool2d", 2, x);
  return adaptive_max_pool(input, output_size, std::move(x));
}

}  // namespace weft
