// Positions are worked out in PyTorch's precision, because rounding decides which entry is nearest.

#include "weft/ops/interpolate.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "ops/blend.h"
#include "ops/checks.h"
#include "ops/gather_scatter.h"
#include "ops/joining.h"
#include "ops/result_layout.h"
#include "ops/size_tables.h"
#include "ops/window.h"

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

/// For each new entry of an axis, the old one that is nearest. It broadcasts against `x`.
Tensor nearest_entries(const Tensor& x, const Resizing& axis, InterpolateMode mode) {
  const auto step = axis.step<float>();
  const float offset = mode == InterpolateMode::nearest_exact ? 0.5F : 0.0F;
  return table_along(x, axis.dim, axis.new_size, int64, [&](int64_t i) {
    return std::min(static_cast<int64_t>((static_cast<float>(i) + offset) * step), axis.size - 1);
  });
}

/// Resizes the `axes`, which are in order, in one pass. Channels-last stays so.
Tensor nearest_along(const Tensor& x, std::initializer_list<Resizing> axes, InterpolateMode mode) {
  kernel::Addressing addressing = along(op, axes.begin()->dim, static_cast<int>(x.dim()));
  Shape shape = x.shape();
  Vector<Tensor> indices;
  for (const Resizing& axis : axes) {
    addressing.follows[axis.dim] = kernel::Addressing::indexed;
    shape[axis.dim] = axis.new_size;
    indices.push_back(nearest_entries(x, axis, mode));
  }
  return gathered(x, {addressing, shape, indices}, assembled_layout(shape, x.dtype(), {&x, 1}));
}

/// The nearest modes copy, so they take any dtype.
Tensor nearest(const Tensor& x, const InterpolateOptions& options) {
  // Their gradients are sums.
  Tensor y = is_half(x.dtype()) && x.requires_grad() ? x.to(float32) : x;
  const auto resize = [&](const Resizing& axis) {
    if (axis.new_size != axis.size) y = nearest_along(y, {axis}, options.mode);
  };
  const Resizing columns = resizing_of(x, static_cast<int>(x.dim()) - 1, options);
  if (x.dim() == 3) {
    resize(columns);
    return std::move(y).to(x.dtype());
  }
  const Resizing rows = resizing_of(x, 2, options);
  const bool has_long_pixels = x.strides()[1] == 1 && x.size(1) >= 16;
  if (has_long_pixels && rows.new_size != rows.size && columns.new_size != columns.size) {
    y = nearest_along(y, {rows, columns}, options.mode);
  } else {
    // Rows are copied whole and columns element by element, so those go when the rows are fewest.
    const bool rows_first = rows.new_size < rows.size;
    resize(rows_first ? rows : columns);
    resize(rows_first ? columns : rows);
  }
  return std::move(y).to(x.dtype());
}

template <class Real>
Blending between_neighbours(const Resizing& axis, bool align_corners) {
  if (axis.new_size == axis.size) return Blending::unchanged(axis.size);
  const int64_t last = axis.size - 1;
  const Real step = align_corners ? static_cast<Real>(last) /
                                        static_cast<Real>(std::max<int64_t>(axis.new_size - 1, 1))
                                  : axis.step<Real>();
  return {axis.size, axis.new_size, [=](int64_t i, Blending::Tap tap) {
            const Real half = 0.5;
            const auto at = static_cast<Real>(i);
            const Real place =
                align_corners ? step * at : std::max<Real>(step * (at + half) - half, 0);
            const int64_t before = std::min(static_cast<int64_t>(place), last);
            const Real share = std::min<Real>(place - static_cast<Real>(before), 1);
            tap(before, 1 - share);
            tap(std::min(before + 1, last), share);
          }};
}

Tensor linear(Tensor x, const InterpolateOptions& options) {
  const auto blending_of = [&](int dim) {
    return visit_float_dtype(x.dtype(), [&]<class Real>() {
      return between_neighbours<Real>(resizing_of(x, dim, options), options.align_corners);
    });
  };
  if (x.dim() == 4) return blended(op, x, blending_of(2), blending_of(3));
  return blended(op, x.unsqueeze(2), Blending::unchanged(1), blending_of(2)).squeeze(2);
}

bool is_linear(InterpolateMode mode) {
  return mode == InterpolateMode::linear || mode == InterpolateMode::bilinear;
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
  Shape shape = x.shape();
  for (int dim = 2; dim < x.dim(); ++dim) shape[dim] = resizing_of(x, dim, options).new_size;
  result_layout(op, shape, x.dtype());
  if (shape == x.shape()) return x.clone();
  return is_linear(options.mode) ? linear(std::move(x), options) : nearest(x, options);
}

}  // namespace weft
