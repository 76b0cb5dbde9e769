#include "core/layout.h"

#include <algorithm>

#include "core/fail.h"

namespace weft {

bool Layout::overlaps_itself() const {
  if (is_contiguous()) return false;
  const Dims order = memory_order(*this);
  int64_t reach = 0;
  for (int i = rank() - 1; i >= 0; --i) {
    const int64_t d = order[i];
    if (shape[d] > 1 && strides[d] <= reach) return true;
    reach += (shape[d] - 1) * strides[d];
  }
  return false;
}

namespace {

/// `dim_at(i)` is the dimension that comes `i`th in memory.
Layout dense_layout(const Shape& shape, DType dtype, const auto& dim_at) {
  Layout layout{shape, shape, dtype};
  int64_t stride = 1;
  for (int i = shape.size() - 1; i >= 0; --i) {
    const int64_t d = dim_at(i);
    if (shape[d] < 0) {
      fail<ShapeError>(
          "the shape {} has a negative size; use 0 or more, since only view, reshape and expand "
          "work out a -1",
          shape);
    }
    layout.strides[d] = stride;
    if (__builtin_mul_overflow(stride, std::max<int64_t>(shape[d], 1), &stride) ||
        stride > INT64_MAX / element_size(float64)) {
      fail<ShapeError>("the shape {} has more elements than memory can address; use smaller sizes",
                       shape);
    }
  }
  return layout;
}

}  // namespace

Layout contiguous_layout(const Shape& shape, DType dtype) {
  return dense_layout(shape, dtype, [](int i) { return i; });
}

Layout ordered_layout(const Shape& shape, const Dims& order, DType dtype) {
  return dense_layout(shape, dtype, [&](int i) { return order[i]; });
}

Layout channels_last_layout(const Shape& shape, DType dtype) {
  return ordered_layout(shape, shape.size() == 4 ? Dims{0, 2, 3, 1} : Dims{1, 2, 0}, dtype);
}

Layout dense_like(const Layout& model, DType dtype) {
  if (model.is_dense()) return {model.shape, model.strides, dtype};
  return ordered_layout(model.shape, memory_order(model), dtype);
}

Dims memory_order(const Layout& layout) {
  Dims order = all_dims(layout.rank());
  const auto telling = [&](int i) {
    return layout.shape[order[i]] > 1 && layout.strides[order[i]] != 0;
  };
  // An insertion sort that steps over the dimensions that keep their place.
  for (int i = 1; i < order.size(); ++i) {
    if (!telling(i)) continue;
    for (int here = i, before = i - 1; before >= 0; --before) {
      if (!telling(before)) continue;
      if (layout.strides[order[before]] >= layout.strides[order[here]]) break;
      std::swap(order[before], order[here]);
      here = before;
    }
  }
  return order;
}

Shape broadcast_shapes(std::string_view op, const Shape& a, const Shape& b) {
  Shape result = a.size() >= b.size() ? a : b;
  for (int back = 1; back <= std::min(a.size(), b.size()); ++back) {
    const int64_t left = a[a.size() - back];
    const int64_t right = b[b.size() - back];
    if (left != right && left != 1 && right != 1) {
      fail<ShapeError>("{}: cannot broadcast {} with {}: sizes {} and {} differ and neither is 1",
                       op, a, b, left, right);
    }
    result[result.size() - back] = left == 1 ? right : left;
  }
  return result;
}

bool broadcasts_to(const Shape& shape, const Shape& target) {
  return shape.size() <= target.size() &&
         std::equal(shape.begin(), shape.end(), target.end() - shape.size(),
                    [](int64_t size, int64_t wanted) { return size == wanted || size == 1; });
}

Strides broadcast_strides(const Layout& layout, const Shape& target) {
  Strides strides = target;
  const int added = target.size() - layout.rank();
  for (int d = 0; d < target.size(); ++d) {
    const bool kept = d >= added && layout.shape[d - added] == target[d];
    strides[d] = kept ? layout.strides[d - added] : 0;
  }
  return strides;
}

std::optional<Strides> reshaped_strides(const Layout& layout, const Shape& shape) {
  if (layout.is_contiguous()) return contiguous_layout(shape, layout.dtype).strides;

  // Each new dimension, innermost first, must be cut from one run of evenly spaced elements.
  Strides strides = shape;
  int next = layout.rank() - 1;
  int64_t run = 1;
  int64_t stride = 1;
  for (int d = shape.size() - 1; d >= 0; --d) {
    for (; run % shape[d] != 0; --next) {
      if (layout.shape[next] == 1) continue;
      if (run == 1) stride = layout.strides[next];
      if (layout.strides[next] != stride * run) return std::nullopt;
      run *= layout.shape[next];
    }
    strides[d] = stride;
    stride *= shape[d];
    run /= shape[d];
  }
  return strides;
}

int wrap_dim(std::string_view op, int64_t dim, int rank) {
  const int count = std::max(rank, 1);
  if (dim < -count || dim >= count) {
    fail<IndexError>("{}: dimension {} is out of range; use {} to {}", op, dim, -count, count - 1);
  }
  return static_cast<int>(dim < 0 ? dim + count : dim);
}

Shape without(const Shape& values, int position) {
  Shape result;
  for (int i = 0; i < values.size(); ++i) {
    if (i != position) result.push_back(values[i]);
  }
  return result;
}

Shape inserted(const Shape& values, int position, int64_t value) {
  Shape result = sublist(values, 0, position);
  result.push_back(value);
  for (int i = position; i < values.size(); ++i) result.push_back(values[i]);
  return result;
}

Shape replaced(Shape values, int position, int64_t value) {
  values[position] = value;
  return values;
}

Shape sublist(const Shape& values, int begin, int end) {
  return std::span(values.begin() + begin, values.begin() + end);
}

Dims all_dims(int rank) {
  Dims dims;
  for (int d = 0; d < rank; ++d) dims.push_back(d);
  return dims;
}

}  // namespace weft
