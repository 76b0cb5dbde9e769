#include "harness/row.h"

namespace weft::test {
namespace {

// [131] is long enough for every tail, and [70001] is split between threads. Accuracy over the
// whole range is in backends/cpu/accuracy_test.cpp.

/// For a function whose every dtype takes a path of its own.
void exact(Row& row) {
  row.is(Row::elementwise).on(every_dtype, "[131]").on(floats, "[131]:special");
  row.on("[]; [0,3]; [70001]");
}

/// `inside` is a range in which the function is smooth.
void smooth(Row& row, const std::string& inside = "-2..2") {
  row.is(Row::elementwise).on({bool_, int64}, "[8]").on(floats, "[131]:" + inside);
  row.on(wide_floats, "[131]:special:" + inside).on("[0,3]; []:" + inside + "; [3,5]:" + inside);
}

void activation(Row& row) {
  row.is(Row::elementwise).on({bool_, int64}, "[8]").on(floats, "[131]:-4..4");
  row.on(wide_floats, "[131]:with=inf,-inf,0,-0,3,-3,1,-1,100").on("[]; [0,3]; [3,5]");
}

WEFT_ROWS(unary) {
  exact(ROW(abs, "torch.abs(a)", abs(a)));
  exact(ROW(sign, "torch.sign(a)", sign(a)));
  exact(ROW(ceil, "torch.ceil(a)", ceil(a)));
  exact(ROW(floor, "torch.floor(a)", floor(a)));
  exact(ROW(round, "torch.round(a)", round(a)));
  exact(ROW(trunc, "torch.trunc(a)", trunc(a)));
  exact(ROW(frac, "torch.frac(a)", frac(a)));
  exact(ROW(square, "torch.square(a)", square(a)));
  exact(ROW(isnan, "torch.isnan(a)", isnan(a)));
  exact(ROW(isinf, "torch.isinf(a)", isinf(a)));
  exact(ROW(isfinite, "torch.isfinite(a)", isfinite(a)));
  exact(ROW(nan_to_num, "torch.nan_to_num(a)", nan_to_num(a)));
  exact(ROW(logical_not, "torch.logical_not(a)", logical_not(a)));
  exact(ROW(bitwise_not, "torch.bitwise_not(a)", bitwise_not(a)));

  ROW(round, "torch.round(a / 2)", round(a / 2)).on(floats, "[131]:-9..9:whole");
  ROW(round, "a.round(decimals=2), a.round(decimals=-1)",
      {round(a, {.decimals = 2}), round(a, {.decimals = -1})})
      .on({int32, float32, float64}, "[131]:-90..90");
  ROW(round, "(a / 2 + a.sign() / 2).trunc()", round(a / 2, {.halves = Halves::away}))
      .on(floats, "[131]:-9..9:whole");
  ROW(nan_to_num, "a.nan_to_num(0.1, 7, -8)",
      nan_to_num(a, {.nan = 0.1, .posinf = 7, .neginf = -8}))
      .on(floats, "[131]:special");
  ROW(operator~, "~a", ~a).on({bool_, uint8}, "[5]");
  ROW(operator!, "a.logical_not()", !a).on("[8]:whole");

  smooth(ROW(exp2, "torch.exp2(a)", exp2(a)));
  smooth(ROW(expm1, "torch.expm1(a)", expm1(a)));
  smooth(ROW(sin, "torch.sin(a)", sin(a)));
  smooth(ROW(cos, "torch.cos(a)", cos(a)));
  smooth(ROW(atan, "torch.atan(a)", atan(a)));
  smooth(ROW(sinh, "torch.sinh(a)", sinh(a)));
  smooth(ROW(cosh, "torch.cosh(a)", cosh(a)));
  smooth(ROW(tanh, "torch.tanh(a)", tanh(a)));
  smooth(ROW(asinh, "torch.asinh(a)", asinh(a)));
  smooth(ROW(sigmoid, "torch.sigmoid(a)", sigmoid(a)));
  smooth(ROW(erf, "torch.erf(a)", erf(a)));
  smooth(ROW(reciprocal, "torch.reciprocal(a)", reciprocal(a)), "0.1..5");
  smooth(ROW(rsqrt, "torch.rsqrt(a)", rsqrt(a)), "0.1..5");
  smooth(ROW(log2, "torch.log2(a)", log2(a)), "0.1..5");
  smooth(ROW(log10, "torch.log10(a)", log10(a)), "0.1..5");
  smooth(ROW(log1p, "torch.log1p(a)", log1p(a)), "-0.9..0.9");
  smooth(ROW(tan, "torch.tan(a)", tan(a)), "-0.9..0.9");
  smooth(ROW(asin, "torch.asin(a)", asin(a)), "-0.9..0.9");
  smooth(ROW(acos, "torch.acos(a)", acos(a)), "-0.9..0.9");
  smooth(ROW(atanh, "torch.atanh(a)", atanh(a)), "-0.9..0.9");
  smooth(ROW(acosh, "torch.acosh(a)", acosh(a)), "1.2..9");
  ROW(log1pexp, "torch.logaddexp(a, torch.zeros_like(a))", log1pexp(a))
      .is(Row::elementwise)
      .on(floats, "[131]:-9..9; []; [0,3]");
  ROW(sin, "torch.sin(a)", sin(a)).is(Row::elementwise).on("[70001]:-9000..9000");

  activation(ROW(leaky_relu, "F.leaky_relu(a)", leaky_relu(a)));
  activation(ROW(elu, "F.elu(a)", elu(a)));
  activation(ROW(gelu, "F.gelu(a)", gelu(a)));
  activation(ROW(silu, "F.silu(a)", silu(a)));
  activation(ROW(mish, "F.mish(a)", mish(a)));
  activation(ROW(softplus, "F.softplus(a)", softplus(a)));
  activation(ROW(hardtanh, "F.hardtanh(a)", hardtanh(a)));
  activation(ROW(hardswish, "F.hardswish(a)", hardswish(a)));
  activation(ROW(leaky_relu, "F.leaky_relu(a, -0.3)", leaky_relu(a, {.negative_slope = -0.3})));
  activation(ROW(elu, "F.elu(a, 0.3)", elu(a, {.alpha = 0.3})));
  activation(
      ROW(gelu, "F.gelu(a, approximate='tanh')", gelu(a, {.approximate = Approximation::tanh})));
  activation(ROW(softplus, "F.softplus(a, 2, 3)", softplus(a, {.beta = 2, .threshold = 3})));
  activation(ROW(hardtanh, "F.hardtanh(a, 0.5, 3)", hardtanh(a, 0.5, 3)));
}

}  // namespace
}  // namespace weft::test
