#include "weft/ops/reduction.h"

#include <algorithm>

#include "dispatch/apply.h"
#include "ops/checks.h"
#include "ops/views.h"
#include "weft/ops/elementwise.h"

namespace weft {
namespace {

using kernel::Reduction;

struct Reduce {
  std::string_view name;
  Reduction reduction;
  uint32_t dims;
  bool keepdim;
  DType dtype;

  [[nodiscard]] Layout infer(Inputs in) const {
    const Shape& shape = in[0].shape;
    const bool has_identity = reduction == Reduction::sum || reduction == Reduction::mean;
    if (!has_identity && count_in(shape) == 0) {
      fail<ShapeError>("{}: cannot choose from no elements: a reduced dimension of {} has size 0",
                       name, shape);
    }
    return contiguous_layout(reduced(shape, keepdim), dtype);
  }
  [[nodiscard]] kernel::Reduce kernel(Inputs /*in*/) const { return {reduction, dims}; }

  [[nodiscard]] Saves saves(int /*input*/) const {
    return selects() ? Saves::input(0) | Saves::output() : Saves{};
  }
  void derive(Backward& b) const {
    const Shape& shape = b.layout_of(0).shape;
    const Shape kept = reduced(shape, true);
    Tensor g = reshaped(std::move(b.gradient()), kept);
    if (selects()) {
      const Tensor ties = b.input(0) == reshaped(b.output(), kept);
      const Tensor count = apply(Reduce{name, Reduction::sum, dims, true, int64}, ties);
      b.give(0, std::move(g) / count * ties);
      return;
    }
    if (reduction == Reduction::mean) g = std::move(g) / count_in(shape);
    b.give(0, g.expand(shape));
  }

  [[nodiscard]] bool selects() const {
    return reduction == Reduction::max || reduction == Reduction::min;
  }
  /// How many elements go into each result.
  [[nodiscard]] int64_t count_in(const Shape& shape) const {
    int64_t count = 1;
    for (int d = 0; d < shape.size(); ++d) count *= contains(dims, d) ? shape[d] : 1;
    return count;
  }
  [[nodiscard]] Shape reduced(const Shape& shape, bool keep) const {
    Shape result;
    for (int d = 0; d < shape.size(); ++d) {
      if (!contains(dims, d) || keep) result.push_back(contains(dims, d) ? 1 : shape[d]);
    }
    return result;
  }
};

/// No dimensions means all of them.
Tensor reduce(std::string_view op, Reduction reduction, Tensor x, const Dims& dims, bool keepdim,
              DType dtype) {
  if ((reduction == Reduction::argmax || reduction == Reduction::argmin) &&
      impl(x, op).dtype == bool_) {
    fail<DTypeError>("{}: does not take bool; convert it with to()", op);
  }
  const uint32_t set = dims.empty() ? ~0U : dim_set(op, dims, impl(x, op).rank());
  return apply(Reduce{op, reduction, set, keepdim, dtype}, std::move(x));
}

Tensor extreme(std::string_view op, Reduction reduction, Tensor x, const Dims& dims, bool keepdim) {
  const DType dtype = impl(x, op).dtype;
  return reduce(op, reduction, std::move(x), dims, keepdim, dtype);
}

Tensor position_of(std::string_view op, Reduction reduction, const Tensor& x, bool keepdim) {
  const Layout& layout = impl(x, op);
  Tensor position = reduce(op, reduction, reshaped(x.detach(), layout.numel()), 0, false, int64);
  if (!keepdim) return position;
  Shape ones = layout.shape;
  std::ranges::fill(ones, 1);
  return reshaped(std::move(position), ones);
}

}  // namespace

template <class>
Tensor sum(Tensor x, const Dims& dims, const SumOptions& options) {
  const DType given = impl(x, "sum").dtype;
  if (options.dtype) x = x.to(*options.dtype);
  const DType dtype = options.dtype.value_or(is_floating_point(given) ? given : int64);
  return reduce("sum", Reduction::sum, std::move(x), dims, options.keepdim, dtype);
}

template <class>
Tensor mean(Tensor x, const Dims& dims, const SumOptions& options) {
  const DType dtype = options.dtype.value_or(impl(x, "mean").dtype);
  require_floating("mean", "x", dtype);
  return reduce("mean", Reduction::mean, x.to(dtype), dims, options.keepdim, dtype);
}

template <class>
Tensor amax(Tensor x, const Dims& dims, const ReduceOptions& options) {
  return extreme("amax", Reduction::max, std::move(x), dims, options.keepdim);
}

template <class>
Tensor amin(Tensor x, const Dims& dims, const ReduceOptions& options) {
  return extreme("amin", Reduction::min, std::move(x), dims, options.keepdim);
}

template <class>
Tensor argmax(Tensor x, int64_t dim, const ReduceOptions& options) {
  return reduce("argmax", Reduction::argmax, std::move(x), dim, options.keepdim, int64);
}

template <class>
Tensor argmin(Tensor x, int64_t dim, const ReduceOptions& options) {
  return reduce("argmin", Reduction::argmin, std::move(x), dim, options.keepdim, int64);
}

template Tensor sum(Tensor, const Dims&, const SumOptions&);
template Tensor mean(Tensor, const Dims&, const SumOptions&);
template Tensor amax(Tensor, const Dims&, const ReduceOptions&);
template Tensor amin(Tensor, const Dims&, const ReduceOptions&);
template Tensor argmax(Tensor, int64_t, const ReduceOptions&);
template Tensor argmin(Tensor, int64_t, const ReduceOptions&);

Tensor sum(Tensor x, const SumOptions& options) { return sum(std::move(x), Dims{}, options); }
Tensor mean(Tensor x, const SumOptions& options) { return mean(std::move(x), Dims{}, options); }
Tensor amax(Tensor x, const ReduceOptions& options) { return amax(std::move(x), Dims{}, options); }
Tensor amin(Tensor x, const ReduceOptions& options) { return amin(std::move(x), Dims{}, options); }

Tensor argmax(Tensor x, const ReduceOptions& options) {
  return position_of("argmax", Reduction::argmax, x, options.keepdim);
}
Tensor argmin(Tensor x, const ReduceOptions& options) {
  return position_of("argmin", Reduction::argmin, x, options.keepdim);
}

}  // namespace weft
