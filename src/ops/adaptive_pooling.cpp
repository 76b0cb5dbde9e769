// Pooling to a given size. Unless that divides the old one, windows overlap and differ in length.

#include <algorithm>
#include <numeric>

#include "core/arithmetic.h"
#include "ops/blend.h"
#include "ops/checks.h"
#include "ops/pooling.h"
#include "ops/result_layout.h"
#include "ops/size_tables.h"
#include "weft/ops/elementwise.h"
#include "weft/ops/pooling.h"
#include "weft/ops/reduction.h"

namespace weft {
namespace {

/// The `count` windows that lie over the `size` entries of one dimension.
class Bins {
 public:
  static constexpr int64_t block = 64;

  Bins(int dim, int64_t size, int64_t count) : dim_(dim), size_(size), count_(count) {}

  [[nodiscard]] bool is_even() const { return size_ % count_ == 0; }

  /// A window starts at a multiple of `gcd / count` of an entry, and the latest start reaches most.
  [[nodiscard]] int64_t longest() const {
    return ceil_div(size_ + count_ - std::gcd(size_, count_), count_);
  }

  [[nodiscard]] Blending sums() const {
    return {size_, count_,
            [*this](int64_t i, Blending::Tap tap) { tap_each(start(i), end(i), tap); }};
  }

  // A table of every term of a long window would cost more than its sum. So whole blocks of entries
  // are summed first, and the window is its blocks and the edges on either side of them.

  [[nodiscard]] bool is_long() const { return size_ / count_ >= 8 * block; }

  [[nodiscard]] Blending sums_of_blocks() const {
    return {size_ / block, count_, [*this](int64_t i, Blending::Tap tap) {
              tap_each(ceil_div(start(i), block), end(i) / block, tap);
            }};
  }

  [[nodiscard]] Blending sums_of_edges() const {
    return {size_, count_, [*this](int64_t i, Blending::Tap tap) {
              tap_each(start(i), round_up(start(i), block), tap);
              tap_each(end(i) / block * block, end(i), tap);
            }};
  }

  /// Each window's length, to broadcast against `pooled`.
  [[nodiscard]] Tensor lengths(const Tensor& pooled) const {
    return table_along(pooled, dim_, count_, pooled.dtype(),
                       [&](int64_t i) { return end(i) - start(i); });
  }

 private:
  static void tap_each(int64_t begin, int64_t end, Blending::Tap tap) {
    for (int64_t entry = begin; entry < end; ++entry) tap(entry, 1);
  }

  [[nodiscard]] int64_t start(int64_t i) const { return i * size_ / count_; }
  [[nodiscard]] int64_t end(int64_t i) const { return ceil_div((i + 1) * size_, count_); }

  int dim_;
  int64_t size_;
  int64_t count_;
};

struct Grid {
  Grid(const Spatial& input, const Tensor& x, Size2d output_size)
      : rows(2, input.size().height, output_size.height),
        columns(3, input.size().width, output_size.width) {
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
  return input.from_images(
      window_maxima(input, {}, grid.longest(), output_size, input.to_images(std::move(x))));
}

Tensor window_sums(std::string_view op, const Grid& grid, Tensor images) {
  if (!grid.columns.is_long())
    return blended(op, std::move(images), grid.rows.sums(), grid.columns.sums());
  const int64_t blocks = images.size(3) / Bins::block;
  const Tensor whole = images.narrow(3, 0, blocks * Bins::block);
  Tensor totals = sum(whole.view(inserted(replaced(whole.shape(), 3, blocks), 4, Bins::block)), 4);
  // The edges come first, since a sum takes the layout of its first term.
  return blended(op, std::move(images), grid.rows.sums(), grid.columns.sums_of_edges()) +
         blended(op, std::move(totals), grid.rows.sums(), grid.columns.sums_of_blocks());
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
  Tensor sums = window_sums(input.op(), grid, std::move(images).to(compute_dtype(dtype)));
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
