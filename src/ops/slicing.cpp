// Views that keep some of the elements.

#include "ops/slicing.h"

#include <algorithm>

#include "core/arithmetic.h"
#include "core/fail.h"
#include "dispatch/apply.h"
#include "ops/creation.h"
#include "weft/ops/shape.h"

namespace weft {
namespace {

/// The gradient of a view that holds no element twice: zero, except where the view lies.
void derive_part(const auto& view, Backward& b) {
  const Layout& x = b.layout_of(0);
  Tensor whole = zeros_in(dense_like(x, x.dtype), b.gradient().device());
  apply(view, whole).copy_(b.gradient());
  b.give(0, std::move(whole));
}

/// Keeps `length` entries of one dimension, or keeps one and drops the dimension.
struct Narrow {
  std::string_view name;
  int dim;
  int64_t start;
  int64_t length;
  int64_t step = 1;
  bool drops_dim = false;

  [[nodiscard]] Alias infer(Inputs in) const {
    Layout y = in[0];
    const int64_t offset = start * y.strides[dim];
    if (drops_dim) return {{without(y.shape, dim), without(y.strides, dim), y.dtype}, offset};
    y.shape[dim] = length;
    if (length > 1) y.strides[dim] *= step;
    return {y, offset};
  }
  void derive(Backward& b) const { derive_part(*this, b); }
};

struct Diagonal {
  static constexpr std::string_view name = "diagonal";
  int64_t offset;
  int rows;
  int columns;

  [[nodiscard]] Alias infer(Inputs in) const {
    const Layout& x = in[0];
    const int64_t shift = std::clamp(offset, -x.shape[rows], x.shape[columns]);
    const int64_t row = std::max<int64_t>(-shift, 0);
    const int64_t column = std::max<int64_t>(shift, 0);
    const auto others = [&](const Shape& values) {
      return without(without(values, std::max(rows, columns)), std::min(rows, columns));
    };
    Layout y{others(x.shape), others(x.strides), x.dtype};
    y.shape.push_back(std::min(x.shape[rows] - row, x.shape[columns] - column));
    y.strides.push_back(x.strides[rows] + x.strides[columns]);
    return {y, row * x.strides[rows] + column * x.strides[columns]};
  }
  void derive(Backward& b) const { derive_part(*this, b); }
};

}  // namespace

Tensor picked(std::string_view op, Tensor x, int dim, int64_t position, int named_dim) {
  const int64_t size = impl(x).shape[dim];
  if (position < -size || position >= size) {
    fail<IndexError>("{}: {} is out of range for dimension {}, of size {}", op, position, named_dim,
                     size);
  }
  return apply(Narrow{"index", dim, position < 0 ? position + size : position, 1, 1, true},
               std::move(x));
}

Tensor sliced(std::string_view op, Tensor x, int dim, const Slice& range) {
  if (range.step < 1) {
    fail<IndexError>("{}: a slice's step is {}; use 1 or more, and flip() to reverse", op,
                     range.step);
  }
  const int64_t size = impl(x).shape[dim];
  const auto clipped = [&](int64_t bound) {
    return std::clamp<int64_t>(bound < 0 ? bound + size : bound, 0, size);
  };
  const int64_t start = clipped(range.start.value_or(0));
  const int64_t stop = std::max(start, clipped(range.stop.value_or(size)));
  const int64_t length = ceil_div(stop - start, range.step);
  if (length == size) return x;
  return apply(Narrow{"index", dim, start, length, range.step}, std::move(x));
}

Tensor Tensor::narrow(int64_t dim, int64_t start, int64_t length) const& {
  const Shape& shape = impl(*this, "narrow").shape;
  if (shape.empty()) fail<ShapeError>("narrow: a 0-d tensor has no dimension to narrow");
  const int d = wrap_dim("narrow", dim, shape.size());
  const int64_t first = start < 0 ? start + shape[d] : start;
  if (first < 0 || length < 0 || length > shape[d] - first) {
    fail<IndexError>("narrow: {} entries from {} do not fit in dimension {} of {}", length, start,
                     d, shape);
  }
  return apply(Narrow{"narrow", d, first, length}, *this);
}

Tensor diagonal(Tensor x, int64_t offset, int64_t dim1, int64_t dim2) {
  const Shape& shape = impl(x, Diagonal::name).shape;
  const int rows = wrap_dim(Diagonal::name, dim1, shape.size());
  const int columns = wrap_dim(Diagonal::name, dim2, shape.size());
  if (rows == columns) {
    fail<IndexError>("diagonal: {} and {} are the same dimension of {}; name two", dim1, dim2,
                     shape);
  }
  return apply(Diagonal{offset, rows, columns}, std::move(x));
}

}  // namespace weft
