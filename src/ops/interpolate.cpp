// Each dimension is resized in turn. Positions are worked out in PyTorch's precision, because
// rounding decides which entry is the nearest.

#include "weft/ops/interpolate.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "ops/checks.h"
#include "ops/resample.h"
#include "ops/result_layout.h"
#include "ops/window.h"
#include "weft/ops/elementwise.h"

namespace weft {
namespace {

constexpr std::string_view op = "interpolate";

/// One dimension, from `size` entries to `new_size`.
struct Resizing {
  int dim;
  int64_t size;
  int64_t new_size;
  std::optional<double> factor;

  /// How many old entries a new one is wide.
  template <class Real>
  [[nodiscard]] Real step() const {
    return factor ? static_cast<Real>(1 / *factor)
                  : static_cast<Real>(size) / static_cast<Real>(new_size);
  }
};

Resizing resizing_of(const Tensor& x, int dim, const InterpolateOptions& options) {
  const int64_t size = x.size(dim);
  const bool is_last = dim == x.dim() - 1;
  std::optional<double> factor;
  if (options.size.empty()) {
    factor = is_last ? options.scale_factor.width : options.scale_factor.height;
  }
  const double new_size = factor ? std::floor(static_cast<double>(size) * *factor)
                                 : static_cast<double>(options.size[is_last ? -1 : 0]);
  if (!(new_size >= 1 && new_size <= INT32_MAX)) {
    fail<ShapeError>("interpolate: dimension {} of {} would get a size of {}; use 1 to {}", dim,
                     x.shape(), new_size, INT32_MAX);
  }
  return {dim, size, static_cast<int64_t>(new_size), factor};
}

Tensor nearest(const Tensor& x, const Resizing& axis, bool from_centre) {
  const auto step = axis.step<float>();
  return resampled(op, x, axis.dim, axis.new_size, [&](int64_t i) {
    const float place = (static_cast<float>(i) + (from_centre ? 0.5F : 0.0F)) * step;
    return std::min(static_cast<int64_t>(place), axis.size - 1);
  });
}

template <class Real>
Tensor linear(const Tensor& x, const Resizing& axis, bool align_corners) {
  const int64_t last = axis.size - 1;
  const Real half = 0.5;
  const Real step = align_corners ? static_cast<Real>(last) /
                                        static_cast<Real>(std::max<int64_t>(axis.new_size - 1, 1))
                                  : axis.step<Real>();
  const auto place = [&](int64_t i) {
    const auto at = static_cast<Real>(i);
    return align_corners ? step * at : std::max<Real>(step * (at + half) - half, 0);
  };
  const auto before = [&](int64_t i) { return std::min(static_cast<int64_t>(place(i)), last); };
  const auto after = [&](int64_t i) { return std::min(before(i) + 1, last); };
  const Tensor share = table_along(x, axis.dim, axis.new_size, x.dtype(), [&](int64_t i) {
    return std::min<Real>(place(i) - static_cast<Real>(before(i)), 1);
  });
  return addcmul(resampled(op, x, axis.dim, axis.new_size, before) * (1 - share),
                 resampled(op, x, axis.dim, axis.new_size, after), share);
}

bool is_linear(InterpolateMode mode) {
  return mode == InterpolateMode::linear || mode == InterpolateMode::bilinear;
}

Tensor resized(const Tensor& x, const Resizing& axis, const InterpolateOptions& options) {
  if (!is_linear(options.mode)) {
    return nearest(x, axis, options.mode == InterpolateMode::nearest_exact);
  }
  return visit_float_dtype(
      x.dtype(), [&]<class Real>() { return linear<Real>(x, axis, options.align_corners); });
}

void check(const Tensor& x, const InterpolateOptions& options) {
  const int dims = impl(x, op).rank() - 2;
  if (dims != 1 && dims != 2) {
    fail<ShapeError>("interpolate: x is {}, but must be [N, C, L] or [N, C, H, W]", x.shape());
  }
  Spatial(op, dims, x).require_entries();
  if (options.size.empty() == (options.scale_factor.count == 0)) {
    fail<Error>("interpolate: got {} of size and scale_factor; give one",
                options.size.empty() ? "neither" : "both");
  }
  if (const int count = options.size.size() + options.scale_factor.count; count > dims) {
    fail<ShapeError>("interpolate: got {} sizes or factors, but x {} has {} to resize{}", count,
                     x.shape(), dims, dims == 1 ? "; images are [N, C, H, W]" : "");
  }
  if (!is_linear(options.mode)) {
    if (options.align_corners) fail<Error>("interpolate: align_corners is for the linear modes");
    return;
  }
  if ((options.mode == InterpolateMode::linear) != (dims == 1)) {
    fail<ShapeError>("interpolate: x is {}, so use InterpolateMode::{}", x.shape(),
                     dims == 1 ? "linear" : "bilinear");
  }
  require_floating(op, "x", x.dtype());
}

}  // namespace

Tensor interpolate(Tensor x, const InterpolateOptions& options) {
  check(x, options);
  const DType dtype = x.dtype();
  Shape shape = x.shape();
  for (int dim = 2; dim < x.dim(); ++dim) shape[dim] = resizing_of(x, dim, options).new_size;
  result_layout(op, shape, dtype);
  if (shape == x.shape()) return x.clone();
  // Even the nearest modes add up their gradients.
  const bool widens = is_half(dtype) && (is_linear(options.mode) || x.requires_grad());
  Tensor y = widens ? x.to(float32) : x;
  const auto resize = [&](const Resizing& axis) {
    if (axis.new_size != axis.size) y = resized(y, axis, options);
  };
  const Resizing columns = resizing_of(x, static_cast<int>(x.dim()) - 1, options);
  if (x.dim() == 3) {
    resize(columns);
  } else {
    // Rows are copied whole and columns element by element, so those go when the rows are fewest.
    const Resizing rows = resizing_of(x, 2, options);
    const bool rows_first = rows.new_size < rows.size;
    resize(rows_first ? rows : columns);
    resize(rows_first ? columns : rows);
  }
  return std::move(y).to(dtype);
}

}  // namespace weft
