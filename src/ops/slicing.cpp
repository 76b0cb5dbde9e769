// Views that keep some of the elements.

#include <algorithm>

#include "core/arithmetic.h"
#include "core/fail.h"
#include "dispatch/apply.h"
#include "ops/creation.h"
#include "ops/write.h"

namespace weft {
namespace {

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
  void derive(Backward& b) const {
    const Layout& x = b.layout_of(0);
    Tensor whole = zeros_in(dense_like(x, x.dtype), b.gradient().device());
    apply(*this, whole).copy_(b.gradient());
    b.give(0, std::move(whole));
  }
};

Narrow pick(int dim, int64_t size, int64_t position, int named_dim) {
  if (position < -size || position >= size) {
    fail<IndexError>("index: {} is out of range for dimension {}, of size {}", position, named_dim,
                     size);
  }
  return {"index", dim, position < 0 ? position + size : position, 1, 1, true};
}

Narrow slice(int dim, int64_t size, const Slice& range) {
  if (range.step < 1) fail<IndexError>("index: a slice's step is {}; use 1 or more", range.step);
  const auto clipped = [&](int64_t bound) {
    return std::clamp<int64_t>(bound < 0 ? bound + size : bound, 0, size);
  };
  const int64_t start = clipped(range.start.value_or(0));
  const int64_t stop = std::max(start, clipped(range.stop.value_or(size)));
  return {"index", dim, start, ceil_div(stop - start, range.step), range.step};
}

}  // namespace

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

Tensor Tensor::operator[](const Index& index) const& { return (*this)[std::span(&index, 1)]; }

Tensor Tensor::operator[](std::initializer_list<Index> indices) const& {
  return (*this)[std::span(indices)];
}

Tensor Tensor::operator[](std::span<const Index> indices) const& {
  const Shape& shape = impl(*this, "index").shape;
  if (std::ssize(indices) > shape.size()) {
    fail<IndexError>("index: {} indices are too many for shape {}", indices.size(), shape);
  }
  Tensor result = *this;
  int source_dim = 0;
  int dim = 0;
  for (const Index& index : indices) {
    const int64_t size = shape[source_dim];
    const Narrow op = index.kind() == Index::Kind::position
                          ? pick(dim, size, index.position(), source_dim)
                          : slice(dim++, size, index.slice());
    result = apply(op, std::move(result));
    ++source_dim;
  }
  return result;
}

void Tensor::set(const Index& index, Operand value) const& {
  set(std::span(&index, 1), std::move(value));
}

void Tensor::set(std::initializer_list<Index> indices, Operand value) const& {
  set(std::span(indices), std::move(value));
}

void Tensor::set(std::span<const Index> indices, Operand value) const& {
  const Tensor part = (*this)[indices];
  Tensor values = unwrap(std::move(value));
  if (impl(values, "set").is_number) {
    fill("set", part, values.only_element());
    return;
  }
  while (values.dim() > part.dim() && values.size(0) == 1) values = values[0];
  write("set", part, values);
}

}  // namespace weft
