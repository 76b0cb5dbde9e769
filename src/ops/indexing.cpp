#include "weft/ops/indexing.h"

#include <algorithm>
#include <limits>

#include "dispatch/apply.h"
#include "ops/autocast.h"
#include "ops/checks.h"
#include "ops/gather_scatter.h"
#include "ops/shapes.h"
#include "ops/views.h"
#include "ops/write.h"
#include "weft/ops/creation.h"
#include "weft/ops/elementwise.h"
#include "weft/ops/reduction.h"

namespace weft {
namespace {

using kernel::Combine;

struct OneHot {
  static constexpr std::string_view name = "one_hot";
  static constexpr bool differentiable = false;
  int64_t classes;
  DType dtype;

  [[nodiscard]] Layout infer(Inputs in) const {
    if (classes < 1) fail<ShapeError>("one_hot: num_classes is {}; use 1 or more, or -1", classes);
    return contiguous_layout(inserted(in[0].shape, in[0].rank(), classes), dtype);
  }
  [[nodiscard]] static kernel::OneHot kernel(Inputs /*in*/) { return {}; }
};

Tensor at_least_1d(const Tensor& x) { return x.dim() == 0 ? x.unsqueeze(0) : x; }

/// An index, and the places that it names along one dimension of `x`, which may be 0-d.
class Selection {
 public:
  /// A vector names whole slices.
  static Selection of_slices(std::string_view op, const Tensor& x, int64_t dim,
                             const Tensor& index) {
    Selection slices(op, x, dim, index);
    if (index.dim() > 1) {
      fail<ShapeError>("{}: index has shape {}, but must be a vector", op, index.shape());
    }
    const Shape column = column_shape(index.numel(), slices.dim_, slices.grid_.size());
    slices.index_ = reshaped(slices.index_, column);
    slices.grid_[slices.dim_] = index.numel();
    return slices;
  }

  /// An index of the same rank as `x` names single elements.
  static Selection of_elements(std::string_view op, const Tensor& x, int64_t dim,
                               const Tensor& index) {
    Selection elements(op, x, dim, index);
    elements.index_ = at_least_1d(elements.index_);
    const Shape room = std::exchange(elements.grid_, elements.index_.shape());
    if (room.size() != elements.grid_.size() ||
        !fits(without(elements.grid_, elements.dim_), without(room, elements.dim_))) {
      fail<ShapeError>(
          "{}: index is {}, but must have the rank of x, {}, and be no larger outside dimension "
          "{}{}",
          op, index.shape(), x.shape(), elements.dim_,
          index.dim() < x.dim() ? "; unsqueeze() it" : "");
    }
    return elements;
  }

  [[nodiscard]] const Shape& grid() const { return grid_; }

  [[nodiscard]] Tensor gather(const Tensor& x) const { return gathered(at_least_1d(x), places()); }

  [[nodiscard]] Tensor scatter(const Tensor& x, const Tensor& source, Combine combine) const {
    return reshaped(scattered(at_least_1d(x), places(), source, combine), x.shape());
  }

  /// The corner of `src` that the index covers.
  [[nodiscard]] Tensor part_of(const Tensor& src, DType dtype) const {
    require_same_dtype(op_, "x", dtype, "src", impl(src, op_).dtype);
    Tensor part = at_least_1d(src);
    if (part.dim() != grid_.size() || !fits(grid_, part.shape())) {
      fail<ShapeError>("{}: src is {}, but must have the rank of index, {}, and be no smaller", op_,
                       src.shape(), grid_);
    }
    for (int d = 0; d < grid_.size(); ++d) {
      if (part.size(d) != grid_[d]) part = part.narrow(d, 0, grid_[d]);
    }
    return part;
  }

 private:
  Selection(std::string_view op, const Tensor& x, int64_t dim, const Tensor& index)
      : op_(op),
        dim_(wrap_dim(op, dim, impl(x, op).rank())),
        grid_(x.dim() == 0 ? Shape{1} : x.shape()),
        index_(wide_index(op, index)) {}

  static bool fits(const Shape& shape, const Shape& room) {
    return std::ranges::equal(shape, room, std::less_equal{});
  }

  [[nodiscard]] Places places() const {
    return {along(op_, dim_, grid_.size()), grid_, {&index_, 1}};
  }

  std::string_view op_;
  int dim_;
  Shape grid_;
  Tensor index_;
};

Combine combine_for(ScatterReduction reduce) {
  switch (reduce) {
    case ScatterReduction::prod: return Combine::multiply;
    case ScatterReduction::amax: return Combine::max;
    case ScatterReduction::amin: return Combine::min;
    default: return Combine::add;
  }
}

/// The value that changes nothing that it is combined with.
Scalar identity_of(Combine combine, DType dtype) {
  if (combine == Combine::add) return 0;
  if (combine == Combine::multiply) return 1;
  return visit_dtype(dtype, [&]<class T>() -> Scalar {
    if constexpr (std::is_integral_v<T>) {
      using Limits = std::numeric_limits<T>;
      return combine == Combine::max ? Limits::min() : Limits::max();
    } else {
      constexpr double infinity = std::numeric_limits<double>::infinity();
      return combine == Combine::max ? -infinity : infinity;
    }
  });
}

Tensor scatter_mean(const Selection& selection, const Tensor& x, const Tensor& src,
                    bool include_self) {
  if (x.dtype() == bool_) {
    fail<DTypeError>("scatter_reduce: x is bool, which has no mean; convert it with to(float32)");
  }
  const Tensor one = constant("scatter_reduce", 1, int64, x.device());
  const Tensor start = full_like(x, include_self ? 1 : 0, {.dtype = int64});
  const Tensor counts = maximum(selection.scatter(start, one, Combine::add), 1);
  // Summed in a wide dtype, since a sum may overflow where its mean does not.
  const bool is_real = is_floating_point(x.dtype());
  const DType wide = is_real ? compute_dtype(x.dtype()) : int64;
  Tensor sums = selection.scatter(x.to(wide), src.to(wide), Combine::add);
  return (is_real ? std::move(sums) / counts : floor_divide(std::move(sums), counts)).to(x.dtype());
}

}  // namespace

Tensor index_select(Tensor x, int64_t dim, Tensor index) {
  Tensor y = Selection::of_slices("index_select", x, dim, index).gather(x);
  if (x.dim() == 0 && y.numel() != 1) {
    fail<ShapeError>("index_select: got {} indices, but a 0-d tensor takes one", y.numel());
  }
  return x.dim() == 0 ? y.squeeze(0) : y;
}

Tensor index_add(Tensor x, int64_t dim, Tensor index, Tensor source, const AddOptions& options) {
  constexpr std::string_view op = "index_add";
  const Selection slices = Selection::of_slices(op, x, dim, index);
  require_same_dtype(op, "x", x.dtype(), "source", impl(source, op).dtype);
  require_factor_fits(op, "alpha", options.alpha, source.dtype());
  if (source.dim() != x.dim() || at_least_1d(source).shape() != slices.grid()) {
    fail<ShapeError>("index_add: source is {}, but {} indices into dimension {} of {} need {}",
                     source.shape(), index.numel(), dim, x.shape(),
                     x.dim() == 0 && index.numel() == 1 ? Shape{} : slices.grid());
  }
  if (options.alpha.to<double>() != 1) source = (source * options.alpha).to(source.dtype());
  return slices.scatter(x, source, Combine::add);
}

Tensor gather(Tensor x, int64_t dim, Tensor index) {
  return reshaped(Selection::of_elements("gather", x, dim, index).gather(x), index.shape());
}

Tensor scatter(Tensor x, int64_t dim, Tensor index, Operand src) {
  constexpr std::string_view op = "scatter";
  const Selection elements = Selection::of_elements(op, x, dim, index);
  const Tensor values = unwrap(std::move(src));
  return elements.scatter(
      x,
      impl(values, op).is_number ? values_for(op, x, values) : elements.part_of(values, x.dtype()),
      Combine::replace);
}

Tensor scatter_add(Tensor x, int64_t dim, Tensor index, Tensor src) {
  if (autocast_widens(x, src)) return scatter_add(autocast_up(x), dim, index, autocast_up(src));
  const Selection elements = Selection::of_elements("scatter_add", x, dim, index);
  return elements.scatter(x, elements.part_of(src, x.dtype()), Combine::add);
}

Tensor scatter_reduce(Tensor x, int64_t dim, Tensor index, Tensor src, ScatterReduction reduce,
                      const ScatterReduceOptions& options) {
  constexpr std::string_view op = "scatter_reduce";
  const Selection elements = Selection::of_elements(op, x, dim, index);
  const Combine combine = combine_for(reduce);
  src = elements.part_of(src, x.dtype());
  if (!options.include_self) {
    const Tensor identity = constant(op, identity_of(combine, x.dtype()), x.dtype(), x.device());
    x = elements.scatter(x, identity, Combine::replace);
  }
  if (reduce == ScatterReduction::mean) return scatter_mean(elements, x, src, options.include_self);
  return elements.scatter(x, src, combine);
}

Tensor one_hot(Tensor labels, int64_t num_classes, const OneHotOptions& options) {
  if (const DType dtype = impl(labels, OneHot::name).dtype; !is_integer(dtype)) {
    fail<DTypeError>("one_hot: labels is {}, but must be integers; convert it with to(int64)",
                     dtype);
  }
  if (num_classes == -1) {
    if (labels.device().is_meta()) {
      fail<DeviceError>(
          "one_hot: a meta tensor has no values to count classes from; give num_classes");
    }
    if (labels.numel() == 0) {
      fail<ShapeError>(
          "one_hot: there are no label values to count classes from; give num_classes");
    }
    num_classes = std::clamp<int64_t>(amax(labels).item<int64_t>(), 0, INT64_MAX - 1) + 1;
  }
  return apply(OneHot{num_classes, options.dtype}, labels.to(int64));
}

Tensor one_hot(Tensor labels) { return one_hot(std::move(labels), -1); }

}  // namespace weft
