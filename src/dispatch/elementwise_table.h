#pragma once

// Every elementwise function, one to a row:
//
//   ROW(name, arity, domain, formula, derivatives...)
//
// The operands are `a`, `b` and `c`; `p` and `q` are the op's numeric parameters.
// - The domain says which dtypes it takes and gives: see `Domain`.
// - The formula is written in the arithmetic that each back end supplies (cpu/simd/).
// - There is one derivative per operand, written in ops, from the result `y` and its gradient `g`.
//   Each may use `g` once. The op saves exactly the tensors that they mention. `constant` marks
//   an operand that has no gradient.

#include <numbers>

namespace weft {

/// The normal distribution's density at 0.
inline constexpr double normal_peak = std::numbers::inv_sqrtpi / std::numbers::sqrt2;

/// gelu's tanh form is also `x * sigmoid(gelu_linear * x + gelu_cubic * x^3)`.
inline constexpr double gelu_linear = 4 * normal_peak;
inline constexpr double gelu_cubic = 0.044715 * gelu_linear;

}  // namespace weft

#define WEFT_ELEMENTWISE_TABLE(ROW) WEFT_FORWARD_ROWS(ROW) WEFT_BACKWARD_ROWS(ROW)

// clang-format off
#define WEFT_FORWARD_ROWS(ROW) \
  ROW(neg,          1, numeric,  -a,                            -g) \
  ROW(abs,          1, numeric,  abs(a),                        g * sign(a)) \
  ROW(sign,         1, any,      where(a > 0, 1, where(a < 0, -1, 0)), zeros_like(g)) \
  ROW(ceil,         1, floating, ceil(a),                       zeros_like(g)) \
  ROW(floor,        1, floating, floor(a),                      zeros_like(g)) \
  ROW(trunc,        1, floating, trunc(a),                      zeros_like(g)) \
  ROW(round,        1, floating, round(a),                      zeros_like(g)) \
  ROW(round_scaled, 1, floating, round(a * p / q) * q / p,      zeros_like(g)) \
  ROW(round_away,   1, floating, round_away(a * p / q) * q / p, zeros_like(g)) \
  ROW(frac,         1, floating, a - trunc(a),                  g) \
  \
  ROW(reciprocal,    1, real,     1 / a,       -g * (y * y)) \
  ROW(square,        1, numeric,  a * a,       g * (2 * a)) \
  ROW(cube,          1, floating, a * a * a,   g * (3 * (a * a))) \
  ROW(sqrt,          1, real,     sqrt(a),     g / (2 * y)) \
  ROW(rsqrt,         1, real,     1 / sqrt(a), -0.5 * g * pow(y, 3)) \
  ROW(exp,           1, real,     exp(a),      g * y) \
  ROW(exp2,          1, real,     exp2(a),     g * y * std::numbers::ln2) \
  ROW(expm1,         1, real,     expm1(a),    g * (y + 1)) \
  ROW(log,           1, real,     log(a),      g / a) \
  ROW(log2,          1, real,     log2(a),     g / (a * std::numbers::ln2)) \
  ROW(log10,         1, real,     log10(a),    g / (a * std::numbers::ln10)) \
  ROW(log1p,         1, real,     log1p(a),    g / (a + 1)) \
  ROW(log1pexp,      1, real,     log1pexp(a), g * sigmoid(a)) \
  ROW(sin,           1, real,     sin(a),      g * cos(a)) \
  ROW(cos,           1, real,     cos(a),      -g * sin(a)) \
  ROW(tan,           1, real,     tan(a),      g * (1 + y * y)) \
  ROW(asin,          1, real,     asin(a),     g * rsqrt(1 - a * a)) \
  ROW(acos,          1, real,     acos(a),     -g * rsqrt(1 - a * a)) \
  ROW(atan,          1, real,     atan(a),     g / (a * a + 1)) \
  ROW(sinh,          1, real,     sinh(a),     g * cosh(a)) \
  ROW(cosh,          1, real,     cosh(a),     g * sinh(a)) \
  ROW(tanh,          1, real,     tanh(a),     tanh_backward(g, y)) \
  ROW(asinh,         1, real,     asinh(a),    g * rsqrt(a * a + 1)) \
  ROW(acosh,         1, real,     acosh(a),    g * rsqrt(a * a - 1)) \
  ROW(atanh,         1, real,     atanh(a),    g / (1 - a * a)) \
  ROW(sigmoid,       1, real,     sigmoid(a),  sigmoid_backward(g, y)) \
  ROW(erf,           1, real,     erf(a),      g * (2 * std::numbers::inv_sqrtpi * exp(-(a * a)))) \
  ROW(to_unit_float, 1, real,     a / 255,     constant) \
  \
  ROW(relu,       1, numeric,  at_least(a, 0),                relu_backward(g, y)) \
  ROW(leaky_relu, 1, floating, where(a > 0, a, a * p),        leaky_relu_backward(g, a, p)) \
  ROW(elu,        1, floating, where(a > 0, a, expm1(a) * p), elu_backward(g, a, p)) \
  ROW(gelu,       1, floating, a * normal_cdf(a),             gelu_backward(g, a)) \
  ROW(gelu_tanh,  1, floating, gated(a, gelu_gate(a)),        gelu_tanh_backward(g, a)) \
  ROW(silu,       1, floating, gated(a, a),                   silu_backward(g, a)) \
  ROW(mish,       1, floating, a * mish_gate(a),              mish_backward(g, a)) \
  ROW(softplus,   1, floating, where(a * p > q, a, log1pexp(a * p) / p), \
      softplus_backward(g, a, p, q)) \
  ROW(hardswish,  1, floating, a * (clamp(a + 3, 0, 6) / 6),  hardswish_backward(g, a)) \
  \
  ROW(add,          2, any,        a + b,           g, g) \
  ROW(add_scaled,   2, any,        fma(b, p, a),    g, g * p) \
  ROW(sub,          2, difference, a - b,           g, -g) \
  ROW(sub_scaled,   2, difference, fma(-b, p, a),   g, -g * p) \
  ROW(mul,          2, any,        a * b,           g * b, g * a) \
  ROW(div,          2, real,       a / b,           g / b, -g * (a / b / b)) \
  ROW(div_trunc,    2, numeric,    div_trunc(a, b), zeros_like(g), zeros_like(g)) \
  ROW(floor_divide, 2, numeric,    div_floor(a, b), zeros_like(g), zeros_like(g)) \
  ROW(remainder,    2, numeric,    remainder(a, b), g, -g * floor_divide(a, b)) \
  ROW(fmod,         2, numeric,    fmod(a, b),      g, -g * trunc(a / b)) \
  ROW(pow,          2, numeric,    pow(a, b), \
      where(b == 0, 0, g * (b * pow(a, b - 1))), g * where((a == 0) & (b >= 0), 0, y * log(a))) \
  ROW(atan2,        2, real,       atan2(a, b), \
      g * b * inverse_square_length(a, b), -g * a * inverse_square_length(a, b)) \
  ROW(hypot,        2, floating,   hypot(a, b),     g * (a / y), g * (b / y)) \
  ROW(lerp,         3, floating,   lerp(a, b, c),   g * (1 - c), g * c, g * (b - a)) \
  ROW(lerp_by,      2, floating,   lerp(a, b, p),   g * (1 - p.to<double>()), g * p) \
  ROW(addcmul,      3, numeric,    a + p * b * c,   g, g * (c * p), g * (b * p)) \
  \
  ROW(minimum,    2, any,       minimum(a, b), \
      maximum_backward(g, b, a), maximum_backward(g, a, b)) \
  ROW(maximum,    2, any,       maximum(a, b), \
      maximum_backward(g, a, b), maximum_backward(g, b, a)) \
  ROW(at_least,   1, numeric,   maximum(p, a),       where(a > p, g, 0)) \
  ROW(at_most,    1, numeric,   minimum(p, a),       where(a < p, g, 0)) \
  ROW(between,    1, numeric,   clamp(a, p, q),      between_backward(g, a, p, q)) \
  ROW(clamp,      3, numeric,   clamp(a, b, c), \
      where((a < b) | (a > c), 0, halved((b < c) & ((a == b) | (a == c)), g)), \
      where((a <= b) & (a < c) & (b <= c), halved(a == b, g), 0), \
      where((b > c) | ((a >= c) & (a > b) & (b <= c)), halved((a == c) & (b < c), g), 0)) \
  ROW(where,      3, selection, where(a != 0, b, c), constant, where(a, g, 0), where(a, 0, g)) \
  ROW(nan_to_num, 2, floating,  where(isnan(a), b, where(isinf(a), where(a > 0, p, q), a)), \
      where(isfinite(a), g, 0), constant) \
  \
  ROW(eq,          2, comparison, a == b,              constant, constant) \
  ROW(ne,          2, comparison, a != b,              constant, constant) \
  ROW(lt,          2, comparison, a < b,               constant, constant) \
  ROW(le,          2, comparison, a <= b,              constant, constant) \
  ROW(isinf,       1, comparison, isinf(a),            constant) \
  ROW(isfinite,    1, comparison, isfinite(a),         constant) \
  ROW(isclose,     2, comparison, (a == b) | (isfinite(a - b) & (abs(a - b) <= q + abs(p * b))), \
      constant, constant) \
  ROW(logical_and, 2, comparison, (a != 0) & (b != 0), constant, constant) \
  ROW(logical_or,  2, comparison, (a != 0) | (b != 0), constant, constant) \
  ROW(logical_xor, 2, comparison, (a != 0) ^ (b != 0), constant, constant) \
  \
  ROW(bitwise_and,         2, bits,    a & b,  constant, constant) \
  ROW(bitwise_or,          2, bits,    a | b,  constant, constant) \
  ROW(bitwise_xor,         2, bits,    a ^ b,  constant, constant) \
  ROW(bitwise_left_shift,  2, integer, a << b, constant, constant) \
  ROW(bitwise_right_shift, 2, integer, a >> b, constant, constant)

// Derivatives fused into one pass, which the columns above call by name. `a` is the gradient.
#define WEFT_BACKWARD_ROWS(ROW) \
  ROW(relu_backward,       2, real, where(b <= 0, 0, a),            relu_backward(g, b), constant) \
  ROW(tanh_backward,       2, real, a * fma(-b, b, 1), \
      tanh_backward(g, b), -2 * g * a * b) \
  ROW(sigmoid_backward,    2, real, a * (1 - b) * b, \
      sigmoid_backward(g, b), g * a * (1 - 2 * b)) \
  ROW(leaky_relu_backward, 2, real, where(b > 0, a, a * p), \
      leaky_relu_backward(g, b, p), constant) \
  ROW(elu_backward,        2, real, where(b <= 0, a * p * exp(b), a), \
      elu_backward(g, b, p), where(b <= 0, elu_backward(g * a, b, p), 0)) \
  ROW(gelu_backward,       2, real, a * fma(b * normal_peak, exp(-0.5 * b * b), normal_cdf(b)), \
      gelu_backward(g, b), g * a * gelu_curvature(b)) \
  ROW(gelu_tanh_backward,  2, real, a * gelu_tanh_slope(b), \
      gelu_tanh_backward(g, b), g * a * gelu_tanh_curvature(b)) \
  ROW(silu_backward,       2, real, a * gated_slope(b, b, 1), \
      silu_backward(g, b), g * a * gated_curvature(b, b, 1, 0)) \
  ROW(mish_backward,       2, real, a * mish_slope(b), \
      mish_backward(g, b), g * a * mish_curvature(b)) \
  ROW(softplus_backward,   2, real, where(b * p > q, a, a * sigmoid(b * p)), \
      softplus_backward(g, b, p, q), \
      where(b * p > q, 0, sigmoid_backward(g * a * p, sigmoid(b * p)))) \
  ROW(hardswish_backward,  2, real, where(b <= -3, 0, where(b < 3, a * (b / 3 + 0.5), a)), \
      hardswish_backward(g, b), between_backward(g * a / 3, b, -3, 3)) \
  ROW(between_backward,    2, real, where((b > p) & (b < q), a, 0), \
      between_backward(g, b, p, q), constant) \
  ROW(maximum_backward,    3, real, where(b < c, 0, where(b == c, a * 0.5, a)), \
      maximum_backward(g, b, c), constant, constant)
// clang-format on
