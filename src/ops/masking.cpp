// Ops that choose elements by a mask.

#include "ops/masking.h"

#include "core/fail.h"
#include "dispatch/apply.h"
#include "ops/checks.h"
#include "ops/gather_scatter.h"
#include "ops/views.h"
#include "ops/write.h"
#include "weft/ops/elementwise.h"
#include "weft/ops/indexing.h"
#include "weft/ops/reduction.h"

namespace weft {
namespace {

struct Nonzero {
  static constexpr bool differentiable = false;
  std::string_view name;
  int64_t count;

  [[nodiscard]] Layout infer(Inputs in) const {
    return contiguous_layout({count, in[0].rank()}, int64);
  }
  [[nodiscard]] static kernel::Nonzero kernel(Inputs /*in*/) { return {}; }
};

/// Checks `mask`, and gives the shape that it and `x` broadcast to.
Shape masked_shape(std::string_view op, const Tensor& x, const Tensor& mask) {
  if (const DType dtype = impl(mask, op).dtype; dtype != bool_) {
    fail<DTypeError>("{}: mask is {}, but must be bool; compare it, or convert it with to(bool_)",
                     op, dtype);
  }
  require_same_device(op, impl(x, op).device, mask.device());
  return broadcast_shapes(op, x.shape(), mask.shape());
}

}  // namespace

Tensor true_coordinates(std::string_view op, const Tensor& mask) {
  if (mask.device().is_meta()) {
    fail<DeviceError>("{}: the result's shape depends on values, and a meta tensor has none", op);
  }
  return apply(Nonzero{op, sum(mask).item<int64_t>()}, mask);
}

Tensor nonzero(Tensor x) {
  return true_coordinates("nonzero", alias(impl(x, "nonzero")).to(bool_));
}

Tensor masked_fill(Tensor x, Tensor mask, Operand value) {
  constexpr std::string_view op = "masked_fill";
  masked_shape(op, x, mask);
  Tensor filler = values_for(op, x, std::move(value));
  if (filler.dim() != 0) {
    fail<ShapeError>("masked_fill: value is {}, but must be a number or 0-d; where() takes more",
                     filler.shape());
  }
  return where(std::move(mask), std::move(filler), std::move(x));
}

Tensor masked_select(Tensor x, Tensor mask) {
  constexpr std::string_view op = "masked_select";
  const Shape shape = masked_shape(op, x, mask);
  const auto flat = [&](const Tensor& t) { return reshaped(t.expand(shape), product(shape)); };
  const Tensor positions = true_coordinates(op, flat(mask)).squeeze(1);
  return gathered(flat(x), {along(op, 0, 1), positions.shape(), {&positions, 1}, true});
}

}  // namespace weft
