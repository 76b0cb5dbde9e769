// The functions of two and three operands.

#include "weft/ops/elementwise.h"

#include "core/tensor_impl.h"
#include "ops/checks.h"
#include "ops/elementwise_op.h"
#include "ops/promotion.h"
#include "weft/ops/reduction.h"

namespace weft {
namespace {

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

DType common_of(std::string_view op, const Tensor& a, const Tensor& b) {
  static_cast<void>(impl(a, op));
  static_cast<void>(impl(b, op));
  return result_type(std::array{a, b});
}

/// Looks before any kernel runs, so that a write in place that fails has changed nothing.
void check_divisor(std::string_view op, const Tensor& a, const Tensor& b) {
  const DType dtype = common_of(op, a, b);
  if (!is_integer(dtype) || a.numel() == 0 || b.device().is_meta()) return;
  if (!all(b.to(dtype)).item<bool>()) {
    fail<Error>("{}: division by zero in {}; mask the zeros out, or divide in floating point", op,
                dtype);
  }
}

/// Applies a row that keeps integers whole.
Tensor divide(Elementwise&& op, Operand& a, Operand& b) {
  std::array operands{unwrap(std::move(a)), unwrap(std::move(b))};
  check_divisor(op.name, operands[0], operands[1]);
  return evaluate_all(std::move(op), operands);
}

/// The row of one operand that raises a real number to this power, if there is one.
std::optional<Formula> row_for_power(double exponent) {
  if (exponent == 2) return Formula::square;
  if (exponent == 3) return Formula::cube;
  if (exponent == 0.5) return Formula::sqrt;
  if (exponent == -0.5) return Formula::rsqrt;
  if (exponent == -1) return Formula::reciprocal;
  return std::nullopt;
}

Tensor closeness(std::string_view op, Tensor a, Tensor b, const CloseOptions& options) {
  if (!(options.rtol >= 0) || !(options.atol >= 0)) {
    fail<Error>("{}: rtol is {} and atol is {}, but both must be at least 0", op, options.rtol,
                options.atol);
  }
  if (!is_floating_point(common_of(op, a, b))) a = a.to(float64);
  Tensor close = evaluate({op, Formula::isclose, options.rtol, options.atol}, a, b);
  return options.equal_nan ? std::move(close) | (isnan(a) & isnan(b)) : close;
}

}  // namespace

Tensor add(Operand a, Operand b, const AddOptions& options) {
  return add_or_sub(Formula::add, a, b, options.alpha);
}
Tensor sub(Operand a, Operand b, const AddOptions& options) {
  return add_or_sub(Formula::sub, a, b, options.alpha);
}
Tensor mul(Operand a, Operand b) { return binary(Formula::mul, a, b); }

Tensor div(Operand a, Operand b, const DivOptions& options) {
  if (options.rounding_mode == RoundingMode::none) return binary(Formula::div, a, b);
  const bool down = options.rounding_mode == RoundingMode::floor;
  return divide({"div", down ? Formula::floor_divide : Formula::div_trunc}, a, b);
}
Tensor floor_divide(Operand a, Operand b) { return divide(Formula::floor_divide, a, b); }
Tensor remainder(Operand a, Operand b) { return divide(Formula::remainder, a, b); }
Tensor fmod(Operand a, Operand b) { return divide(Formula::fmod, a, b); }

Tensor pow(Operand base, Operand exponent) {
  Tensor a = unwrap(std::move(base));
  Tensor b = unwrap(std::move(exponent));
  if (impl(b, "pow").is_number) {
    const auto power = b.item<double>();
    if (const auto row = row_for_power(power); row && is_floating_point(impl(a, "pow").dtype)) {
      return evaluate({"pow", *row}, std::move(a));
    }
    if (power < 0 && is_integer(common_of("pow", a, b))) {
      fail<Error>("pow: cannot raise integers to the power {}; convert them with to(float32)",
                  power);
    }
  }
  return evaluate(Formula::pow, std::move(a), std::move(b));
}

Tensor atan2(Operand y, Operand x) { return binary(Formula::atan2, y, x); }
Tensor hypot(Operand a, Operand b) { return binary(Formula::hypot, a, b); }
Tensor minimum(Operand a, Operand b) { return binary(Formula::minimum, a, b); }
Tensor maximum(Operand a, Operand b) { return binary(Formula::maximum, a, b); }

Tensor lerp(Tensor start, Tensor end, Operand weight) {
  Tensor share = unwrap(std::move(weight));
  if (impl(share, "lerp").is_number) {
    return evaluate({"lerp", Formula::lerp_by, share.item<double>()}, std::move(start),
                    std::move(end));
  }
  return evaluate(Formula::lerp, std::move(start), std::move(end), std::move(share));
}

Tensor addcmul(Tensor x, Tensor a, Tensor b, const AddcmulOptions& options) {
  const DType dtype = promote_types(impl(x, "addcmul").dtype, common_of("addcmul", a, b));
  require_factor_fits("addcmul", "value", options.value, dtype);
  return evaluate({Formula::addcmul, options.value}, std::move(x), std::move(a), std::move(b));
}

Tensor eq(Operand a, Operand b) { return binary(Formula::eq, a, b); }
Tensor ne(Operand a, Operand b) { return binary(Formula::ne, a, b); }
Tensor lt(Operand a, Operand b) { return binary(Formula::lt, a, b); }
Tensor le(Operand a, Operand b) { return binary(Formula::le, a, b); }
Tensor gt(Operand a, Operand b) { return binary({"gt", Formula::lt}, b, a); }
Tensor ge(Operand a, Operand b) { return binary({"ge", Formula::le}, b, a); }

Tensor isclose(Operand a, Operand b, const CloseOptions& options) {
  return closeness("isclose", unwrap(std::move(a)), unwrap(std::move(b)), options);
}

bool allclose(Operand a, Operand b, const CloseOptions& options) {
  const Tensor close = closeness("allclose", unwrap(std::move(a)), unwrap(std::move(b)), options);
  if (close.device().is_meta()) {
    fail<DeviceError>("allclose: tensors on meta have no values to compare; isclose gives a shape");
  }
  return all(close).item<bool>();
}

Tensor logical_and(Operand a, Operand b) { return binary(Formula::logical_and, a, b); }
Tensor logical_or(Operand a, Operand b) { return binary(Formula::logical_or, a, b); }
Tensor logical_xor(Operand a, Operand b) { return binary(Formula::logical_xor, a, b); }
Tensor bitwise_and(Operand a, Operand b) { return binary(Formula::bitwise_and, a, b); }
Tensor bitwise_or(Operand a, Operand b) { return binary(Formula::bitwise_or, a, b); }
Tensor bitwise_xor(Operand a, Operand b) { return binary(Formula::bitwise_xor, a, b); }
Tensor bitwise_left_shift(Operand a, Operand b) {
  return binary(Formula::bitwise_left_shift, a, b);
}
Tensor bitwise_right_shift(Operand a, Operand b) {
  return binary(Formula::bitwise_right_shift, a, b);
}

Tensor where(Tensor condition, Operand a, Operand b) {
  return evaluate(Formula::where, std::move(condition), unwrap(std::move(a)), unwrap(std::move(b)));
}

Tensor operator+(Operand a, Operand b) { return binary(Formula::add, a, b); }
Tensor operator-(Operand a, Operand b) { return binary(Formula::sub, a, b); }
Tensor operator*(Operand a, Operand b) { return binary(Formula::mul, a, b); }
Tensor operator/(Operand a, Operand b) { return binary(Formula::div, a, b); }
Tensor operator%(Operand a, Operand b) { return divide(Formula::remainder, a, b); }
Tensor operator&(Operand a, Operand b) { return binary(Formula::bitwise_and, a, b); }
Tensor operator|(Operand a, Operand b) { return binary(Formula::bitwise_or, a, b); }
Tensor operator^(Operand a, Operand b) { return binary(Formula::bitwise_xor, a, b); }
Tensor operator<<(Operand a, Operand b) { return binary(Formula::bitwise_left_shift, a, b); }
Tensor operator>>(Operand a, Operand b) { return binary(Formula::bitwise_right_shift, a, b); }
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

const Tensor& Tensor::lerp_(Tensor end, Operand weight) const& {
  Tensor share = unwrap(std::move(weight));
  if (impl(share, "lerp_").is_number) {
    return evaluate_in_place({"lerp_", Formula::lerp_by, share.item()}, *this, std::move(end));
  }
  return evaluate_in_place({"lerp_", Formula::lerp}, *this, std::move(end), std::move(share));
}

const Tensor& operator%=(const Tensor& x, Operand y) {
  Tensor divisor = unwrap(std::move(y));
  check_divisor("%=", x, divisor);
  return evaluate_in_place({"%=", Formula::remainder}, x, std::move(divisor));
}
const Tensor& operator&=(const Tensor& x, Operand y) {
  return evaluate_in_place({"&=", Formula::bitwise_and}, x, unwrap(std::move(y)));
}
const Tensor& operator|=(const Tensor& x, Operand y) {
  return evaluate_in_place({"|=", Formula::bitwise_or}, x, unwrap(std::move(y)));
}
const Tensor& operator^=(const Tensor& x, Operand y) {
  return evaluate_in_place({"^=", Formula::bitwise_xor}, x, unwrap(std::move(y)));
}
const Tensor& operator<<=(const Tensor& x, Operand y) {
  return evaluate_in_place({"<<=", Formula::bitwise_left_shift}, x, unwrap(std::move(y)));
}
const Tensor& operator>>=(const Tensor& x, Operand y) {
  return evaluate_in_place({">>=", Formula::bitwise_right_shift}, x, unwrap(std::move(y)));
}

}  // namespace weft
