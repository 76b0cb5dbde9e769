#include "ops/reduction.h"

#include "core/thread_state.h"
#include "dispatch/apply.h"
#include "ops/checks.h"
#include "ops/scan.h"
#include "ops/views.h"
#include "weft/ops/elementwise.h"
#include "weft/ops/indexing.h"
#include "weft/ops/reduction.h"

namespace weft {
namespace {

struct Reduce {
  std::string_view name;
  Reducer reducer;
  ReducedDims over;
  DType dtype;
  /// Whether an extreme that is NaN gives its gradient to the NaNs, or makes all of it NaN.
  bool nans_tie = false;

  [[nodiscard]] Layout infer(Inputs in) const {
    const bool locates = reducer == Reducer::argmax || reducer == Reducer::argmin;
    if (selects() || locates) over.require_elements(in[0].shape);
    return contiguous_layout(over.result_shape(in[0].shape), dtype);
  }
  [[nodiscard]] kernel::Reduce kernel(Inputs /*in*/) const { return {reducer, over.dims}; }

  [[nodiscard]] Saves saves(int /*input*/) const {
    if (selects()) return Saves::input(0) | Saves::output();
    return reducer == Reducer::sum || reducer == Reducer::mean ? Saves{} : Saves::input(0);
  }
  void derive(Backward& b) const {
    const Shape& shape = b.layout_of(0).shape;
    const Shape kept = over.kept().result_shape(shape);
    Tensor g = reshaped(std::move(b.gradient()), kept);
    switch (reducer) {
      case Reducer::sum: g = g.expand(shape); break;
      case Reducer::mean: g = (std::move(g) / over.count_in(shape)).expand(shape); break;
      case Reducer::nansum: g = where(isnan(b.input(0)), 0, std::move(g)); break;
      case Reducer::sum_of_squares: g = std::move(g) * 2 * b.input(0); break;
      case Reducer::prod: g = times_other_factors(std::move(g), b.input(0)); break;
      default: g = shared_by_ties(std::move(g), b.input(0), reshaped(b.output(), kept));
    }
    b.give(0, std::move(g));
  }

  [[nodiscard]] bool selects() const { return reducer == Reducer::max || reducer == Reducer::min; }

  [[nodiscard]] Tensor shared_by_ties(Tensor g, const Tensor& x, const Tensor& extreme) const {
    const Tensor ties = nans_tie ? logical_or(x == extreme, isnan(x)) : x == extreme;
    return std::move(g) / reduce(Reducer::sum, ties, over.kept(), int64) * ties;
  }

  /// Takes the product one dimension at a time, and applies the chain rule to each.
  [[nodiscard]] Tensor times_other_factors(Tensor g, Tensor x) const {
    x = x.to(compute_dtype(dtype));
    for (int d = 0; d < x.dim(); ++d) {
      if (!contains(over.dims, d)) continue;
      g = std::move(g) * products_of_others(x, d);
      x = prod(std::move(x), d, {.keepdim = true});
    }
    return g;
  }
};

Tensor accumulate(std::string_view op, Reducer reducer, Tensor x, const Dims& dims,
                  const SumOptions& options) {
  const ReducedDims over(op, x, dims, options.keepdim);
  if (options.dtype) x = x.to(*options.dtype);
  DType dtype = options.dtype.value_or(accumulated_dtype(x.dtype()));
  const bool can_overflow = reducer == Reducer::sum || reducer == Reducer::prod;
  if (is_half(dtype) && thread_state.autocast && can_overflow && !options.dtype) dtype = float32;
  return reduce(reducer, std::move(x), over, dtype);
}

Tensor position_along(Reducer reducer, const Tensor& x, const ReducedDims& over) {
  require_not_bool(over.op, x.dtype());
  return reduce(reducer, x, over, int64);
}

Tensor position_in_whole(std::string_view op, Reducer reducer, const Tensor& x, bool keepdim) {
  const Layout& layout = impl(x, op);
  const Tensor flat = reshaped(x.detach(), layout.numel());
  return reshaped(position_along(reducer, flat, {op, flat, 0, false}),
                  ReducedDims(op, x, {}, keepdim).result_shape(layout.shape));
}

ValuesAndIndices pick(std::string_view op, Reducer reducer, const Tensor& x, int64_t dim,
                      bool keepdim) {
  const ReducedDims over(op, x, dim, keepdim);
  const Tensor indices = reduce(reducer, x, over.kept(), int64);
  const Shape shape = over.result_shape(x.shape());
  return {reshaped(gather(x, dim, indices), shape), reshaped(indices, shape)};
}

Tensor truth(Reducer reducer, const Tensor& x, const ReducedDims& over) {
  return reduce(reducer, x.to(bool_), over, x.dtype() == uint8 ? uint8 : bool_);
}

}  // namespace

ReducedDims::ReducedDims(std::string_view name, const Tensor& x, const Dims& named, bool keep)
    : op(name), dims(dim_set(name, named, impl(x, name).rank())), keepdim(keep) {
  if (named.empty()) dims = ~0U;
}

int64_t ReducedDims::count_in(const Shape& shape) const {
  Shape sizes;
  for (int d = 0; d < shape.size(); ++d) {
    if (contains(dims, d)) sizes.push_back(shape[d]);
  }
  return product(sizes);
}

Shape ReducedDims::result_shape(const Shape& shape) const {
  Shape result;
  for (int d = 0; d < shape.size(); ++d) {
    if (!contains(dims, d) || keepdim) result.push_back(contains(dims, d) ? 1 : shape[d]);
  }
  return result;
}

void ReducedDims::require_elements(const Shape& shape) const {
  if (count_in(shape) == 0) {
    fail<ShapeError>("{}: cannot choose from no elements: a reduced dimension of {} has size 0", op,
                     shape);
  }
}

Tensor reduce(Reducer reducer, Tensor x, const ReducedDims& over, DType dtype) {
  return apply(Reduce{over.op, reducer, over, dtype}, std::move(x));
}

Tensor reduce(Reducer reducer, const Tensor& x, const ReducedDims& over) {
  return reduce(reducer, x, over, x.dtype());
}

Tensor extreme(Reducer reducer, const Tensor& x, const ReducedDims& over) {
  return apply(Reduce{over.op, reducer, over, x.dtype(), true}, x);
}

template <class>
Tensor sum(Tensor x, const Dims& dims, const SumOptions& options) {
  return accumulate("sum", Reducer::sum, std::move(x), dims, options);
}

template <class>
Tensor nansum(Tensor x, const Dims& dims, const SumOptions& options) {
  const DType given = impl(x, "nansum").dtype;
  const bool stays_real = is_floating_point(options.dtype.value_or(given));
  // NaN would not survive the conversion to an integer.
  if (is_floating_point(given) && !stays_real) x = where(isnan(x), 0, x);
  const Reducer reducer = stays_real ? Reducer::nansum : Reducer::sum;
  return accumulate("nansum", reducer, std::move(x), dims, options);
}

template <class>
Tensor mean(Tensor x, const Dims& dims, const SumOptions& options) {
  require_floating("mean", "x", options.dtype.value_or(impl(x, "mean").dtype));
  return accumulate("mean", Reducer::mean, std::move(x), dims, options);
}

template <class>
Tensor prod(Tensor x, const Dims& dims, const SumOptions& options) {
  return accumulate("prod", Reducer::prod, std::move(x), dims, options);
}

template <class>
Tensor amax(Tensor x, const Dims& dims, const ReduceOptions& options) {
  return reduce(Reducer::max, x, {"amax", x, dims, options.keepdim});
}

template <class>
Tensor amin(Tensor x, const Dims& dims, const ReduceOptions& options) {
  return reduce(Reducer::min, x, {"amin", x, dims, options.keepdim});
}

ValuesAndIndices max(Tensor x, detail::Dim dim, const ReduceOptions& options) {
  return pick("max", Reducer::argmax, x, dim.index, options.keepdim);
}

ValuesAndIndices min(Tensor x, detail::Dim dim, const ReduceOptions& options) {
  return pick("min", Reducer::argmin, x, dim.index, options.keepdim);
}

Tensor argmax(Tensor x, detail::Dim dim, const ReduceOptions& options) {
  return position_along(Reducer::argmax, x, {"argmax", x, dim.index, options.keepdim});
}

Tensor argmin(Tensor x, detail::Dim dim, const ReduceOptions& options) {
  return position_along(Reducer::argmin, x, {"argmin", x, dim.index, options.keepdim});
}

template <class>
Tensor all(Tensor x, const Dims& dims, const ReduceOptions& options) {
  return truth(Reducer::prod, x, {"all", x, dims, options.keepdim});
}

template <class>
Tensor any(Tensor x, const Dims& dims, const ReduceOptions& options) {
  const ReducedDims over("any", x, dims, options.keepdim);
  // A sum could wrap round to zero, but no elements have no maximum.
  return truth(x.numel() == 0 ? Reducer::sum : Reducer::max, x, over);
}

template Tensor sum(Tensor, const Dims&, const SumOptions&);
template Tensor nansum(Tensor, const Dims&, const SumOptions&);
template Tensor mean(Tensor, const Dims&, const SumOptions&);
template Tensor prod(Tensor, const Dims&, const SumOptions&);
template Tensor amax(Tensor, const Dims&, const ReduceOptions&);
template Tensor amin(Tensor, const Dims&, const ReduceOptions&);
template Tensor all(Tensor, const Dims&, const ReduceOptions&);
template Tensor any(Tensor, const Dims&, const ReduceOptions&);

Tensor sum(Tensor x, const SumOptions& options) { return sum(std::move(x), Dims{}, options); }
Tensor nansum(Tensor x, const SumOptions& options) { return nansum(std::move(x), Dims{}, options); }
Tensor mean(Tensor x, const SumOptions& options) { return mean(std::move(x), Dims{}, options); }
Tensor prod(Tensor x, const SumOptions& options) { return prod(std::move(x), Dims{}, options); }
Tensor amax(Tensor x, const ReduceOptions& options) { return amax(std::move(x), Dims{}, options); }
Tensor amin(Tensor x, const ReduceOptions& options) { return amin(std::move(x), Dims{}, options); }
Tensor all(Tensor x, const ReduceOptions& options) { return all(std::move(x), Dims{}, options); }
Tensor any(Tensor x, const ReduceOptions& options) { return any(std::move(x), Dims{}, options); }

Tensor max(Tensor x, const ReduceOptions& options) {
  return extreme(Reducer::max, x, {"max", x, {}, options.keepdim});
}
Tensor min(Tensor x, const ReduceOptions& options) {
  return extreme(Reducer::min, x, {"min", x, {}, options.keepdim});
}

Tensor argmax(Tensor x, const ReduceOptions& options) {
  return position_in_whole("argmax", Reducer::argmax, x, options.keepdim);
}
Tensor argmin(Tensor x, const ReduceOptions& options) {
  return position_in_whole("argmin", Reducer::argmin, x, options.keepdim);
}

}  // namespace weft
