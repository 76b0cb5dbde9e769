#include "weft/ops/elementwise.h"

#include "bindings.h"
#include "weft/ops/activation.h"

namespace weft::python {
namespace {

void bind_unary(nb::module_& m) {
  // clang-format off
  for (const auto& [name, op] : Table<Tensor(Tensor)>{
      {"abs", abs}, {"neg", neg}, {"sign", sign},
      {"ceil", ceil}, {"floor", floor}, {"trunc", trunc}, {"frac", frac},
      {"reciprocal", reciprocal}, {"square", square}, {"sqrt", sqrt}, {"rsqrt", rsqrt},
      {"exp", exp}, {"exp2", exp2}, {"expm1", expm1},
      {"log", log}, {"log2", log2}, {"log10", log10}, {"log1p", log1p}, {"log1pexp", log1pexp},
      {"sin", sin}, {"cos", cos}, {"tan", tan}, {"asin", asin}, {"acos", acos}, {"atan", atan},
      {"sinh", sinh}, {"cosh", cosh}, {"tanh", tanh},
      {"asinh", asinh}, {"acosh", acosh}, {"atanh", atanh},
      {"sigmoid", sigmoid}, {"erf", erf}, {"to_unit_float", to_unit_float},
      {"isnan", isnan}, {"isinf", isinf}, {"isfinite", isfinite},
      {"logical_not", logical_not}, {"bitwise_not", bitwise_not},
      {"relu", relu}, {"silu", silu}, {"mish", mish}, {"hardswish", hardswish}}) {
    def(m, name, op, "input"_a);
  }
  // clang-format on

  const auto rounded = [](const Tensor& x, int decimals, const std::string& halves) {
    const auto way =
        choose<Halves>("round", halves, {{"even", Halves::even}, {"away", Halves::away}});
    return round(x, {.decimals = decimals, .halves = way});
  };
  def(m, "round", rounded, "input"_a, nb::kw_only(), "decimals"_a = 0, "halves"_a = "even");

  using Real = std::optional<double>;
  const auto replaced = [](const Tensor& x, Real nan, Real posinf, Real neginf) {
    return nan_to_num(x, {.nan = nan.value_or(0), .posinf = posinf, .neginf = neginf});
  };
  def(m, "nan_to_num", replaced, "input"_a, "nan"_a = 0.0, "posinf"_a = nb::none(),
      "neginf"_a = nb::none());
}

void bind_activations(nb::module_& m) {
  const auto leaky = [](const Tensor& x, double slope) {
    return leaky_relu(x, {.negative_slope = slope});
  };
  def(m, "leaky_relu", leaky, "input"_a, "negative_slope"_a = LeakyReluOptions().negative_slope);

  const auto exponential = [](const Tensor& x, double alpha) { return elu(x, {.alpha = alpha}); };
  def(m, "elu", exponential, "input"_a, "alpha"_a = EluOptions().alpha);

  const auto gaussian = [](const Tensor& x, const std::string& approximate) {
    using enum Approximation;
    return gelu(x, {.approximate = choose<Approximation>("gelu", approximate,
                                                         {{"none", none}, {"tanh", tanh}})});
  };
  def(m, "gelu", gaussian, "input"_a, "approximate"_a = "none");

  const auto soft = [](const Tensor& x, double beta, double threshold) {
    return softplus(x, {.beta = beta, .threshold = threshold});
  };
  def(m, "softplus", soft, "input"_a, "beta"_a = SoftplusOptions().beta,
      "threshold"_a = SoftplusOptions().threshold);

  def(m, "hardtanh", &hardtanh, "input"_a, "min_val"_a = -1, "max_val"_a = 1);
}

void bind_binary(nb::module_& m) {
  // clang-format off
  for (const auto& [name, op] : Table<Tensor(Operand, Operand)>{
      {"mul", mul}, {"floor_divide", floor_divide}, {"remainder", remainder}, {"fmod", fmod},
      {"atan2", atan2}, {"hypot", hypot}, {"minimum", minimum}, {"maximum", maximum},
      {"eq", eq}, {"ne", ne}, {"lt", lt}, {"le", le}, {"gt", gt}, {"ge", ge},
      {"logical_and", logical_and}, {"logical_or", logical_or}, {"logical_xor", logical_xor},
      {"bitwise_and", bitwise_and}, {"bitwise_or", bitwise_or}, {"bitwise_xor", bitwise_xor},
      {"bitwise_left_shift", bitwise_left_shift}, {"bitwise_right_shift", bitwise_right_shift}}) {
    def(m, name, op, "input"_a, "other"_a);
  }
  // clang-format on
  def(m, "pow", &weft::pow, "input"_a, "exponent"_a);

  for (const auto& [name, op] :
       Table<Tensor(Operand, Operand, const AddOptions&)>{{"add", add}, {"sub", sub}}) {
    const auto scaled = [op = op](const Operand& a, const Operand& b, Scalar alpha) {
      return op(a, b, {.alpha = alpha});
    };
    def(m, name, scaled, "input"_a, "other"_a, nb::kw_only(), "alpha"_a = 1);
  }

  const auto divided = [](const Operand& a, const Operand& b,
                          const std::optional<std::string>& mode) {
    using enum RoundingMode;
    return div(a, b,
               {.rounding_mode =
                    mode ? choose<RoundingMode>("div", *mode, {{"trunc", trunc}, {"floor", floor}})
                         : none});
  };
  def(m, "div", divided, "input"_a, "other"_a, nb::kw_only(), "rounding_mode"_a = nb::none());
}

template <class Result>
void def_close(nb::module_& m, const char* name,
               Result (*op)(Operand, Operand, const CloseOptions&)) {
  const auto close = [op](const Operand& a, const Operand& b, double rtol, double atol,
                          bool equal_nan) {
    return op(a, b, {.rtol = rtol, .atol = atol, .equal_nan = equal_nan});
  };
  def(m, name, close, "input"_a, "other"_a, "rtol"_a = CloseOptions().rtol,
      "atol"_a = CloseOptions().atol, "equal_nan"_a = false);
}

void bind_ternary(nb::module_& m) {
  def(m, "clamp", &weft::clamp, "input"_a, "min"_a = nb::none(), "max"_a = nb::none());
  def(m, "where", &where, "condition"_a, "input"_a, "other"_a);
  def(m, "lerp", &weft::lerp, "input"_a, "end"_a, "weight"_a);
  const auto product_added = [](const Tensor& x, const Tensor& a, const Tensor& b, Scalar value) {
    return addcmul(x, a, b, {.value = value});
  };
  def(m, "addcmul", product_added, "input"_a, "tensor1"_a, "tensor2"_a, nb::kw_only(),
      "value"_a = 1);
}

}  // namespace

void bind_elementwise(nb::module_& m) {
  bind_unary(m);
  bind_activations(m);
  bind_binary(m);
  bind_ternary(m);
  def_close(m, "isclose", isclose);
  def_close(m, "allclose", allclose);
}

}  // namespace weft::python
