// The functions of one tensor, and the activations.

#include <cmath>
#include <limits>

#include "core/dtype.h"
#include "core/fail.h"
#include "ops/elementwise_op.h"
#include "weft/ops/activation.h"
#include "weft/ops/elementwise.h"

namespace weft {
namespace {

/// Applies a row that rounds to a whole number, which an integer already is.
Tensor to_whole(Elementwise&& op, Tensor x) {
  if (is_integer(impl(x, op.name).dtype)) return x.clone();
  return evaluate(std::move(op), std::move(x));
}

double largest_finite(DType dtype) {
  if (is_half(dtype)) return dtype == float16 ? 0x1.ffcp15 : 0x1.fep127;
  return dtype == float32 ? std::numeric_limits<float>::max() : std::numeric_limits<double>::max();
}

}  // namespace

Tensor abs(Tensor x) { return evaluate(Formula::abs, std::move(x)); }
Tensor neg(Tensor x) { return evaluate(Formula::neg, std::move(x)); }
Tensor sign(Tensor x) { return evaluate(Formula::sign, std::move(x)); }
Tensor frac(Tensor x) { return evaluate(Formula::frac, std::move(x)); }
Tensor ceil(Tensor x) { return to_whole(Formula::ceil, std::move(x)); }
Tensor floor(Tensor x) { return to_whole(Formula::floor, std::move(x)); }
Tensor trunc(Tensor x) { return to_whole(Formula::trunc, std::move(x)); }

Tensor round(Tensor x, const RoundOptions& options) {
  const bool away = options.halves == Halves::away;
  if (options.decimals == 0) {
    return to_whole({"round", away ? Formula::round_away : Formula::round, 1, 1}, std::move(x));
  }
  // A negative power of ten is inexact, so the row multiplies by one number and divides by another.
  const double scale = std::pow(10.0, std::abs(static_cast<double>(options.decimals)));
  return evaluate({"round", away ? Formula::round_away : Formula::round_scaled,
                   options.decimals > 0 ? scale : 1, options.decimals > 0 ? 1 : scale},
                  std::move(x));
}

Tensor square(Tensor x) {
  return evaluate(Formula::square, impl(x, "square").dtype == bool_ ? x.to(int64) : std::move(x));
}

Tensor reciprocal(Tensor x) { return evaluate(Formula::reciprocal, std::move(x)); }
Tensor sqrt(Tensor x) { return evaluate(Formula::sqrt, std::move(x)); }
Tensor rsqrt(Tensor x) { return evaluate(Formula::rsqrt, std::move(x)); }
Tensor exp(Tensor x) { return evaluate(Formula::exp, std::move(x)); }
Tensor exp2(Tensor x) { return evaluate(Formula::exp2, std::move(x)); }
Tensor expm1(Tensor x) { return evaluate(Formula::expm1, std::move(x)); }
Tensor log(Tensor x) { return evaluate(Formula::log, std::move(x)); }
Tensor log2(Tensor x) { return evaluate(Formula::log2, std::move(x)); }
Tensor log10(Tensor x) { return evaluate(Formula::log10, std::move(x)); }
Tensor log1p(Tensor x) { return evaluate(Formula::log1p, std::move(x)); }
Tensor log1pexp(Tensor x) { return evaluate(Formula::log1pexp, std::move(x)); }
Tensor sin(Tensor x) { return evaluate(Formula::sin, std::move(x)); }
Tensor cos(Tensor x) { return evaluate(Formula::cos, std::move(x)); }
Tensor tan(Tensor x) { return evaluate(Formula::tan, std::move(x)); }
Tensor asin(Tensor x) { return evaluate(Formula::asin, std::move(x)); }
Tensor acos(Tensor x) { return evaluate(Formula::acos, std::move(x)); }
Tensor atan(Tensor x) { return evaluate(Formula::atan, std::move(x)); }
Tensor sinh(Tensor x) { return evaluate(Formula::sinh, std::move(x)); }
Tensor cosh(Tensor x) { return evaluate(Formula::cosh, std::move(x)); }
Tensor tanh(Tensor x) { return evaluate(Formula::tanh, std::move(x)); }
Tensor asinh(Tensor x) { return evaluate(Formula::asinh, std::move(x)); }
Tensor acosh(Tensor x) { return evaluate(Formula::acosh, std::move(x)); }
Tensor atanh(Tensor x) { return evaluate(Formula::atanh, std::move(x)); }
Tensor sigmoid(Tensor x) { return evaluate(Formula::sigmoid, std::move(x)); }
Tensor erf(Tensor x) { return evaluate(Formula::erf, std::move(x)); }

Tensor to_unit_float(Tensor x) {
  if (const DType dtype = impl(x, "to_unit_float").dtype; dtype != uint8) {
    fail<DTypeError>("to_unit_float: x is {}, but must be uint8; to(float32) converts unscaled",
                     dtype);
  }
  return evaluate(Formula::to_unit_float, std::move(x));
}

Tensor isnan(Tensor x) { return evaluate({"isnan", Formula::ne}, x, x); }
Tensor isinf(Tensor x) { return evaluate(Formula::isinf, std::move(x)); }
Tensor isfinite(Tensor x) { return evaluate(Formula::isfinite, std::move(x)); }

Tensor nan_to_num(Tensor x, const NanToNumOptions& options) {
  const DType dtype = impl(x, "nan_to_num").dtype;
  if (!is_floating_point(dtype)) return x.clone();
  const double largest = largest_finite(dtype);
  return evaluate(
      {Formula::nan_to_num, options.posinf.value_or(largest), options.neginf.value_or(-largest)},
      std::move(x), unwrap(options.nan));
}

Tensor logical_not(Tensor x) {
  return evaluate({"logical_not", Formula::eq}, std::move(x), unwrap(false));
}

Tensor bitwise_not(Tensor x) {
  const Scalar every_bit = impl(x, "bitwise_not").dtype == bool_ ? Scalar(true) : Scalar(-1);
  return evaluate({"bitwise_not", Formula::bitwise_xor}, std::move(x), unwrap(every_bit));
}

Tensor operator-(Tensor x) { return neg(std::move(x)); }
Tensor operator~(Tensor x) { return bitwise_not(std::move(x)); }
Tensor operator!(Tensor x) { return logical_not(std::move(x)); }

Tensor relu(Tensor x) { return evaluate(Formula::relu, std::move(x)); }
Tensor silu(Tensor x) { return evaluate(Formula::silu, std::move(x)); }
Tensor mish(Tensor x) { return evaluate(Formula::mish, std::move(x)); }
Tensor hardswish(Tensor x) { return evaluate(Formula::hardswish, std::move(x)); }

Tensor leaky_relu(Tensor x, const LeakyReluOptions& options) {
  return evaluate({Formula::leaky_relu, options.negative_slope}, std::move(x));
}

Tensor elu(Tensor x, const EluOptions& options) {
  return evaluate({Formula::elu, options.alpha}, std::move(x));
}

Tensor gelu(Tensor x, const GeluOptions& options) {
  const bool exact = options.approximate == Approximation::none;
  return evaluate({"gelu", exact ? Formula::gelu : Formula::gelu_tanh}, std::move(x));
}

Tensor softplus(Tensor x, const SoftplusOptions& options) {
  return evaluate({Formula::softplus, options.beta, options.threshold}, std::move(x));
}

}  // namespace weft
