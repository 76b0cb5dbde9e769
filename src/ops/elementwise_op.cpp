#include "ops/elementwise_op.h"

#include <algorithm>

#include "core/dtype.h"
#include "core/fail.h"
#include "dispatch/apply.h"
#include "ops/autocast.h"
#include "ops/checks.h"
#include "ops/creation.h"
#include "ops/promotion.h"
#include "ops/write.h"

namespace weft {
namespace {

/// What a function of this domain makes of operands that promote to `common`.
DType admitted(std::string_view op, Domain domain, DType common) {
  if (domain == Domain::real) return is_floating_point(common) ? common : float32;
  if (domain == Domain::floating) require_floating(op, "the input", common);
  if (domain == Domain::numeric || domain == Domain::integer) require_not_bool(op, common);
  if (is_floating_point(common) && !computes_in(domain, true)) {
    fail<DTypeError>("{}: takes integers, but got {}; convert it with to()", op, common);
  }
  return common;
}

DType common_dtype(const Elementwise& op, std::span<const Tensor> operands) {
  const Domain domain = info(op.formula).domain;
  if (domain == Domain::selection) {
    if (const DType condition = impl(operands[0], op.name).dtype; condition != bool_) {
      fail<DTypeError>("{}: the condition is {}, but must be bool; compare it with 0", op.name,
                       condition);
    }
    operands = operands.subspan(1);
  }

  const DType first = impl(operands[0], op.name).dtype;
  bool alike = true;
  for (const Tensor& operand : operands) {
    const TensorImpl& x = impl(operand, op.name);
    alike = alike && x.dtype == first && !x.is_number;
    if (domain == Domain::difference && x.dtype == bool_) {
      fail<DTypeError>("{}: does not take bool; flip a mask with ~, or convert it with to()",
                       op.name);
    }
  }
  const DType common = alike ? first : result_type(operands);
  if (domain == Domain::any) return common;
  for (const Tensor& operand : operands) {
    // Arithmetic may wrap a number, but one that is chosen must come out as it is.
    if (domain == Domain::selection && is_integer(common) && impl(operand).is_number) {
      require_representable(op.name, operand.item<int64_t>(), common);
    }
  }
  return admitted(op.name, domain, common);
}

/// The functions that `Autocast` runs in float32, for their range or their steep slopes.
bool needs_float32(std::string_view op) {
  constexpr std::array names{"acos",  "asin",     "cosh",   "exp", "expm1",      "log",
                             "log10", "log1p",    "log2",   "pow", "reciprocal", "rsqrt",
                             "sinh",  "softplus", "square", "tan"};
  return std::ranges::find(names, op) != names.end();
}

/// Checks the operands' dtypes and readies them for the kernel.
void promote(Elementwise& op, std::span<Tensor> operands) {
  const DType common = op.common = common_dtype(op, operands);
  // Kernels convert straight to a wider dtype, which would skip the rounding to a narrow one.
  if (common == compute_dtype(common)) return;
  if (is_half(common) && thread_state.autocast && needs_float32(op.name)) {
    op.common = float32;
    for (Tensor& operand : operands) operand = autocast_up(std::move(operand));
    return;
  }
  for (Tensor& operand : operands) {
    const TensorImpl& x = impl(operand);
    const bool rounds = is_half(common) ? !(x.is_number && is_arithmetic(op.formula))
                                        : promote_types(x.dtype, common) != common;
    if (rounds && x.dtype != common && x.dtype != bool_) operand = operand.to(common);
  }
}

}  // namespace

Layout Elementwise::infer(const Inputs& in) const {
  const DType dtype = info(formula).domain == Domain::comparison ? bool_ : common;
  bool alike = true;
  for (int i = 1; i < in.size(); ++i) alike = alike && in[i].shape == in[0].shape;
  if (alike && in[0].is_contiguous()) return {in[0].shape, in[0].strides, dtype};

  Shape shape = in[0].shape;
  for (int i = 1; i < in.size(); ++i) shape = broadcast_shapes(name, shape, in[i].shape);
  // The result follows the first operand that has an order in all of its dimensions.
  for (int i = 0; i < in.size(); ++i) {
    if (in[i].shape == shape && !in[i].overlaps_itself()) return dense_like(in[i], dtype);
  }
  return contiguous_layout(shape, dtype);
}

kernel::Elementwise Elementwise::kernel(const Inputs& /*in*/) const {
  return {formula, compute_dtype(common), p, q};
}

Tensor evaluate_all(Elementwise&& op, std::span<Tensor> operands) {
  promote(op, operands);
  return std::move(dispatch(ErasedOp(op), operands)[0]);
}

const Tensor& evaluate_into(const Tensor& self, Elementwise&& op, std::span<Tensor> operands) {
  promote(op, operands);
  const auto tracked = std::ranges::find_if(operands, &Tensor::requires_grad);
  if (!is_tracked_write(self, tracked == operands.end() ? Tensor() : *tracked)) {
    dispatch(ErasedOp(op), operands, {&self, 1});
    return self;
  }

  // Whatever the derivative needs must outlive the write.
  uint32_t saved = 0;
  for (int i = 0; i < std::ssize(operands); ++i) saved |= op.saves(i).inputs;
  for (size_t i = 0; i < operands.size(); ++i) {
    const bool overwritten = impl(operands[i]).storage.get() == impl(self).storage.get();
    if (overwritten && (saved >> i & 1) != 0) operands[i] = operands[i].clone();
  }
  return write(op.name, self, dispatch(ErasedOp(op), operands)[0]);
}

}  // namespace weft
