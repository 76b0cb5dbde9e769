#include "ops/standardise.h"

#include "dispatch/apply.h"
#include "ops/checks.h"
#include "ops/conversion.h"
#include "ops/views.h"
#include "weft/ops/elementwise.h"
#include "weft/ops/reduction.h"

namespace weft {
namespace {

struct Relay {
  static constexpr std::string_view name = "view";
  Layout layout;

  [[nodiscard]] Alias infer(Inputs /*in*/) const { return {layout}; }
  void derive(Backward& b) const {
    b.give(0, relaid(laid_out(std::move(b.gradient()), layout), b.layout_of(0)));
  }
};

}  // namespace

Tensor laid_out(Tensor x, const Layout& layout) {
  if (same_order(impl(x), layout)) return x;
  return apply(Copy{"contiguous", layout}, std::move(x));
}

Tensor relaid(Tensor x, const Layout& layout) {
  Tensor result = apply(Relay{layout}, std::move(x));
  TensorImpl& inside = impl(result);
  inside.base = {};
  inside.rewrites = 0;
  inside.is_untracked_view = false;
  return result;
}

Tensor norm_parameter(std::string_view op, std::string_view role, Tensor parameter, const Layout& x,
                      const Shape& shape) {
  if (!parameter.defined()) return parameter;
  const Layout& given = impl(parameter);
  if (given.shape != shape) {
    fail<ShapeError>("{}: {} is {}, but x {} needs it to be {}", op, role, given.shape, x.shape,
                     shape);
  }
  const DType compute = compute_dtype(x.dtype);
  if (given.dtype != compute) {
    require_same_dtype(op, "x", x.dtype, role, given.dtype);
    parameter = parameter.to(compute);
  }
  return reshaped(parameter.contiguous(), product(shape));
}

void require_eps(std::string_view op, double eps) {
  if (!(eps >= 0)) fail<Error>("{}: eps is {}, but must not be negative", op, eps);
}

Standardised::Standardised(const Tensor& x, const Dims& dims, bool centred, double eps)
    : dims_(dims), centred_(centred), values_(x.to(compute_dtype(x.dtype()))) {
  if (centred) values_ = values_ - mean(values_, dims, {.keepdim = true});
  scale_ = rsqrt(mean(square(values_), dims, {.keepdim = true}) + eps);
  values_ = values_ * scale_;
}

Tensor Standardised::input_gradient(const Tensor& g) const {
  const Tensor level = centred_ ? g - mean(g, dims_, {.keepdim = true}) : g;
  return (level - values_ * mean(g * values_, dims_, {.keepdim = true})) * scale_;
}

}  // namespace weft
