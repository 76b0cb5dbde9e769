// Views that keep every element: new shapes, new orders and repeats.

#include "ops/views.h"

#include <algorithm>

#include "core/fail.h"
#include "dispatch/apply.h"
#include "ops/conversion.h"

namespace weft {
namespace {

struct Reshape {
  std::string_view name;
  Shape shape;

  [[nodiscard]] Alias infer(Inputs in) const {
    const Layout& x = in[0];
    const std::optional<Strides> strides = reshaped_strides(x, shape);
    if (!strides) {
      fail<ShapeError>("{}: shape {} with strides {} cannot be viewed as {}; reshape() copies",
                       name, x.shape, x.strides, shape);
    }
    return {{shape, *strides, x.dtype}};
  }
  static void derive(Backward& b) {
    b.give(0, reshaped(std::move(b.gradient()), b.layout_of(0).shape));
  }
};

struct Permute {
  std::string_view name;
  Dims order;

  [[nodiscard]] Alias infer(Inputs in) const {
    const Layout& x = in[0];
    Layout y = x;
    for (int d = 0; d < x.rank(); ++d) {
      y.shape[d] = x.shape[order[d]];
      y.strides[d] = x.strides[order[d]];
    }
    return {y};
  }
  void derive(Backward& b) const {
    Dims inverse = order;
    for (int d = 0; d < order.size(); ++d) inverse[order[d]] = d;
    b.give(0, apply(Permute{name, inverse}, std::move(b.gradient())));
  }
};

struct Expand {
  static constexpr std::string_view name = "expand";
  Shape wanted;

  [[nodiscard]] Alias infer(Inputs in) const {
    const Layout& x = in[0];
    Shape shape = wanted;
    const int added = shape.size() - x.rank();
    for (int d = std::max(added, 0); d < shape.size(); ++d) {
      if (shape[d] == -1) shape[d] = x.shape[d - added];
    }
    if (!broadcasts_to(x.shape, shape)) {
      fail<ShapeError>("expand: cannot expand {} to {}: only sizes of 1 can change", x.shape,
                       wanted);
    }
    Layout y = contiguous_layout(shape, x.dtype);
    y.strides = broadcast_strides(x, shape);
    return {y};
  }
  // The engine sums a gradient down to its input's shape.
  static void derive(Backward& b) { b.give(0, std::move(b.gradient())); }
};

/// `wanted`, with its -1 worked out.
Shape resolved(std::string_view op, const Layout& x, const Shape& wanted) {
  Shape shape = wanted;
  int64_t* const unknown = std::ranges::find(shape, -1);
  if (unknown != shape.end()) *unknown = 1;
  if (std::ranges::any_of(shape, [](int64_t size) { return size < 0; })) {
    fail<ShapeError>("{}: {} is not a shape; one size may be -1, and no other negative", op,
                     wanted);
  }
  const int64_t known = contiguous_layout(shape, x.dtype).numel();
  if (unknown != shape.end()) {
    if (known == 0) fail<ShapeError>("{}: the -1 in {} could be any size", op, wanted);
    *unknown = x.numel() / known;
  }
  if (product(shape) != x.numel()) {
    fail<ShapeError>("{}: cannot arrange the {} elements of {} as {}", op, x.numel(), x.shape,
                     wanted);
  }
  return shape;
}

Tensor view_or_copy(std::string_view op, const Tensor& x, const Shape& shape) {
  if (reshaped_strides(impl(x), shape)) return apply(Reshape{op, shape}, x);
  return apply(Reshape{op, shape}, x.contiguous());
}

}  // namespace

Tensor reshaped(Tensor x, const Shape& shape) {
  if (impl(x).shape == shape) return x;
  if (!reshaped_strides(impl(x), shape)) x = contiguous_copy(x);
  return apply(Reshape{"reshape", shape}, std::move(x));
}

uint32_t dim_set(std::string_view op, const Dims& dims, int rank) {
  uint32_t set = 0;
  for (const int64_t dim : dims) {
    const int d = wrap_dim(op, dim, rank);
    if (contains(set, d)) fail<IndexError>("{}: {} names dimension {} twice", op, dims, d);
    set |= 1U << d;
  }
  return set;
}

Tensor Tensor::view(const Shape& shape) const& {
  return apply(Reshape{"view", resolved("view", impl(*this, "view"), shape)}, *this);
}

Tensor Tensor::reshape(const Shape& shape) const& {
  return view_or_copy("reshape", *this, resolved("reshape", impl(*this, "reshape"), shape));
}

Tensor Tensor::flatten(int64_t start_dim, int64_t end_dim) const& {
  const Shape& old = impl(*this, "flatten").shape;
  const int first = wrap_dim("flatten", start_dim, old.size());
  const int last = wrap_dim("flatten", end_dim, old.size());
  if (first > last) {
    fail<IndexError>("flatten: start_dim {} comes after end_dim {}", start_dim, end_dim);
  }
  Shape shape = sublist(old, 0, first);
  shape.push_back(product(sublist(old, first, std::min(last + 1, old.size()))));
  for (int d = last + 1; d < old.size(); ++d) shape.push_back(old[d]);
  return view_or_copy("flatten", *this, shape);
}

Tensor Tensor::squeeze() const& { return squeeze(all_dims(impl(*this, "squeeze").rank())); }

Tensor Tensor::squeeze(const Dims& dims) const& {
  const Shape& old = impl(*this, "squeeze").shape;
  const uint32_t candidates = dim_set("squeeze", dims, old.size());
  Shape shape;
  for (int d = 0; d < old.size(); ++d) {
    if (old[d] != 1 || !contains(candidates, d)) shape.push_back(old[d]);
  }
  return apply(Reshape{"squeeze", shape}, *this);
}

Tensor Tensor::unsqueeze(int64_t dim) const& {
  const Shape& old = impl(*this, "unsqueeze").shape;
  const int position = wrap_dim("unsqueeze", dim, old.size() + 1);
  return apply(Reshape{"unsqueeze", inserted(old, position, 1)}, *this);
}

Tensor Tensor::transpose(int64_t dim0, int64_t dim1) const& {
  const int rank = impl(*this, "transpose").rank();
  Dims order = all_dims(rank);
  std::swap(order[wrap_dim("transpose", dim0, rank)], order[wrap_dim("transpose", dim1, rank)]);
  return apply(Permute{"transpose", order}, *this);
}

Tensor Tensor::permute(const Dims& dims) const& {
  const Shape& shape = impl(*this, "permute").shape;
  if (dims.size() != shape.size() ||
      dim_set("permute", dims, shape.size()) + 1 != 1U << dims.size()) {
    fail<ShapeError>("permute: {} must name each dimension of {} once", dims, shape);
  }
  Dims order = dims;
  for (int64_t& dim : order) dim = wrap_dim("permute", dim, shape.size());
  return apply(Permute{"permute", order}, *this);
}

Tensor Tensor::expand(const Shape& shape) const& { return apply(Expand{shape}, *this); }

}  // namespace weft
