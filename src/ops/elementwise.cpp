#include "weft/ops/elementwise.h"

#include "core/tensor_impl.h"
#include "ops/checks.h"
#include "ops/elementwise_op.h"

namespace weft {
namespace {

Tensor binary(Elementwise&& op, Operand& a, Operand& b) {
  return evaluate(std::move(op), unwrap(std::move(a)), unwrap(std::move(b)));
}

/// The row for `a + alpha * b` or `a - alpha * b`, where `plain` is the one without `alpha`.
Elementwise scaled(std::string_view op, Formula plain, Scalar alpha, const Tensor& a,
                   const Tensor& b) {
  if (alpha.dtype() == int64 && alpha.to<int64_t>() == 1) return {op, plain};
  const DType a_dtype = impl(a, op).dtype;
  const DType b_dtype = impl(b, op).dtype;
  require_factor_fits(op, "alpha", alpha, promote_types(a_dtype, b_dtype));
  return {op, plain == Formula::add ? Formula::add_scaled : Formula::sub_scaled, alpha};
}

Tensor add_or_sub(Formula plain, Operand& a, Operand& b, Scalar alpha) {
  std::array operands{unwrap(std::move(a)), unwrap(std::move(b))};
  return evaluate_all(scaled(info(plain).name, plain, alpha, operands[0], operands[1]), operands);
}

const Tensor& add_or_sub_in_place(std::string_view op, Formula plain, const Tensor& self,
                                  Operand& other, Scalar alpha) {
  const Tensor b = unwrap(std::move(other));
  return evaluate_in_place(scaled(op, plain, alpha, self, b), self, b);
}

}  // namespace

Tensor neg(Tensor x) { return evaluate(Formula::neg, std::move(x)); }
Tensor sqrt(Tensor x) { return evaluate(Formula::sqrt, std::move(x)); }
Tensor exp(Tensor x) { return evaluate(Formula::exp, std::move(x)); }
Tensor log(Tensor x) { return evaluate(Formula::log, std::move(x)); }
Tensor relu(Tensor x) { return evaluate(Formula::relu, std::move(x)); }

Tensor to_unit_float(Tensor x) {
  if (const DType dtype = impl(x, "to_unit_float").dtype; dtype != uint8) {
    fail<DTypeError>("to_unit_float: x is {}, but must be uint8; to(float32) converts unscaled",
                     dtype);
  }
  return evaluate(Formula::to_unit_float, std::move(x));
}

Tensor add(Operand a, Operand b, const AddOptions& options) {
  return add_or_sub(Formula::add, a, b, options.alpha);
}
Tensor sub(Operand a, Operand b, const AddOptions& options) {
  return add_or_sub(Formula::sub, a, b, options.alpha);
}
Tensor mul(Operand a, Operand b) { return binary(Formula::mul, a, b); }
Tensor div(Operand a, Operand b) { return binary(Formula::div, a, b); }

Tensor eq(Operand a, Operand b) { return binary(Formula::eq, a, b); }
Tensor ne(Operand a, Operand b) { return binary(Formula::ne, a, b); }
Tensor lt(Operand a, Operand b) { return binary(Formula::lt, a, b); }
Tensor le(Operand a, Operand b) { return binary(Formula::le, a, b); }
Tensor gt(Operand a, Operand b) { return binary({"gt", Formula::lt}, b, a); }
Tensor ge(Operand a, Operand b) { return binary({"ge", Formula::le}, b, a); }

Tensor where(Tensor condition, Operand a, Operand b) {
  return evaluate(Formula::where, std::move(condition), unwrap(std::move(a)), unwrap(std::move(b)));
}

Tensor operator-(Tensor x) { return neg(std::move(x)); }
Tensor operator+(Operand a, Operand b) { return binary(Formula::add, a, b); }
Tensor operator-(Operand a, Operand b) { return binary(Formula::sub, a, b); }
Tensor operator*(Operand a, Operand b) { return binary(Formula::mul, a, b); }
Tensor operator/(Operand a, Operand b) { return binary(Formula::div, a, b); }
Tensor operator==(Operand a, Operand b) { return eq(std::move(a), std::move(b)); }
Tensor operator!=(Operand a, Operand b) { return ne(std::move(a), std::move(b)); }
Tensor operator<(Operand a, Operand b) { return lt(std::move(a), std::move(b)); }
Tensor operator<=(Operand a, Operand b) { return le(std::move(a), std::move(b)); }
Tensor operator>(Operand a, Operand b) { return gt(std::move(a), std::move(b)); }
Tensor operator>=(Operand a, Operand b) { return ge(std::move(a), std::move(b)); }

const Tensor& Tensor::add_(Operand other, const AddOptions& options) const& {
  return add_or_sub_in_place("add_", Formula::add, *this, other, options.alpha);
}
const Tensor& Tensor::sub_(Operand other, const AddOptions& options) const& {
  return add_or_sub_in_place("sub_", Formula::sub, *this, other, options.alpha);
}
const Tensor& Tensor::mul_(Operand other) const& {
  return evaluate_in_place({"mul_", Formula::mul}, *this, unwrap(std::move(other)));
}
const Tensor& Tensor::div_(Operand other) const& {
  return evaluate_in_place({"div_", Formula::div}, *this, unwrap(std::move(other)));
}

}  // namespace weft
