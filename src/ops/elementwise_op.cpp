#include "ops/elementwise_op.h"

#include "core/dtype.h"
#include "core/fail.h"
#include "dispatch/apply.h"
#include "ops/elementwise_derivatives.h"
#include "ops/promotion.h"
#include "ops/write.h"

namespace weft {
namespace {

struct Elementwise : ElementwiseCall {
  static constexpr bool elementwise = true;
  /// What the operands promote to.
  DType common;

  [[nodiscard]] Layout infer(Inputs in) const {
    const DType dtype = info(formula).domain == Domain::comparison ? bool_ : common;
    const Layout& first = in[0];
    Shape shape = first.shape;
    for (int i = 1; i < in.size(); ++i) {
      if (in[i].shape != shape) shape = broadcast_shapes(name, shape, in[i].shape);
    }
    // The result follows the first operand that has an order in all of its dimensions.
    for (int i = 0; i < in.size(); ++i) {
      if (in[i].shape == shape && !in[i].overlaps_itself()) return dense_like(in[i], dtype);
    }
    return contiguous_layout(shape, dtype);
  }
  [[nodiscard]] kernel::Elementwise kernel(Inputs /*in*/) const {
    return {formula, compute_dtype(common), p, q};
  }
  [[nodiscard]] Saves saves(int operand) const { return saves_of(formula, operand); }
  void derive(Backward& b) const { derive_formula(*this, b); }
};

DType common_dtype(const ElementwiseCall& call, std::span<const Tensor> operands) {
  const Domain domain = info(call.formula).domain;
  if (domain == Domain::selection) {
    if (const DType condition = impl(operands[0], call.name).dtype; condition != bool_) {
      fail<DTypeError>("{}: the condition is {}, but must be bool; compare it with 0", call.name,
                       condition);
    }
    operands = operands.subspan(1);
  }

  const DType first = impl(operands[0], call.name).dtype;
  bool alike = true;
  for (const Tensor& operand : operands) {
    const TensorImpl& x = impl(operand, call.name);
    alike = alike && x.dtype == first && !x.is_number;
    if (domain == Domain::numeric && x.dtype == bool_) {
      fail<DTypeError>("{}: does not take bool; convert it with to()", call.name);
    }
  }
  const DType common = alike ? first : result_type(operands);
  return domain == Domain::real && !is_floating_point(common) ? float32 : common;
}

/// Checks the operands' dtypes and readies them for the kernel.
Elementwise prepared(const ElementwiseCall& call, std::span<Tensor> operands) {
  const DType common = common_dtype(call, operands);
  // Kernels convert straight to a wider dtype, which would skip the rounding to a narrow one.
  // PyTorch skips it too, for the numbers in arithmetic.
  if (common != compute_dtype(common)) {
    const bool compares = info(call.formula).domain == Domain::comparison;
    for (Tensor& operand : operands) {
      const TensorImpl& x = impl(operand);
      const bool rounds = compares || (is_half(common) && !x.is_number);
      if (rounds && x.dtype != common && x.dtype != bool_) operand = operand.to(common);
    }
  }
  return {call, common};
}

}  // namespace

Tensor run_formula(const ElementwiseCall& call, std::span<Tensor> operands) {
  return std::move(dispatch(ErasedOp(prepared(call, operands)), operands)[0]);
}

const Tensor& evaluate_in_place(const ElementwiseCall& call, const Tensor& self, Tensor other) {
  std::array operands{self, std::move(other)};
  const Elementwise op = prepared(call, operands);
  if (!is_tracked_write(self, operands[1])) {
    dispatch(ErasedOp(op), operands, {&self, 1});
    return self;
  }

  // Whatever the derivative needs must outlive the write.
  const uint32_t saved = (op.saves(0) | op.saves(1)).inputs;
  for (size_t i = 0; i < operands.size(); ++i) {
    const bool overwritten = impl(operands[i]).storage.get() == impl(self).storage.get();
    if (overwritten && (saved >> i & 1) != 0) operands[i] = operands[i].clone();
  }
  return write(call.name, self, dispatch(ErasedOp(op), operands)[0]);
}

}  // namespace weft
