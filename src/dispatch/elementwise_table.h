#pragma once

// Every elementwise function, one to a row:
//
//   ROW(name, arity, domain, formula, derivatives...)
//
// The operands are `a`, `b` and `c`; `p` and `q` are the op's numeric parameters.
// - The domain says which dtypes it takes and gives: see `Domain`.
// - The formula is written in the arithmetic that each back end supplies (cpu/simd/lanes.h).
// - There is one derivative per operand, written in ops, from the result `y` and its gradient `g`.
//   Each may use `g` once. The op saves exactly the tensors that they mention. `constant` marks
//   an operand that has no gradient.

// clang-format off
#define WEFT_ELEMENTWISE_TABLE(ROW) \
  ROW(neg,           1, numeric,    -a,                      -g) \
  ROW(sqrt,          1, real,       sqrt(a),                 g / (2 * y)) \
  ROW(exp,           1, real,       exp(a),                  g * y) \
  ROW(log,           1, real,       log(a),                  g / a) \
  ROW(relu,          1, numeric,    where(a < 0, 0, a),      relu_backward(g, y)) \
  ROW(to_unit_float, 1, real,       a / 255,                 constant) \
  \
  ROW(add,           2, any,        a + b,                   g,      g) \
  ROW(add_scaled,    2, any,        fma(b, p, a),            g,      g * p) \
  ROW(sub,           2, numeric,    a - b,                   g,      -g) \
  ROW(sub_scaled,    2, numeric,    fma(-b, p, a),           g,      -g * p) \
  ROW(mul,           2, any,        a * b,                   g * b,  g * a) \
  ROW(div,           2, real,       a / b,                   g / b,  -g * (a / b / b)) \
  \
  ROW(eq,            2, comparison, a == b,                  constant, constant) \
  ROW(ne,            2, comparison, a != b,                  constant, constant) \
  ROW(lt,            2, comparison, a < b,                   constant, constant) \
  ROW(le,            2, comparison, a <= b,                  constant, constant) \
  \
  ROW(where,         3, selection,  where(a != 0, b, c),     constant, where(a, g, 0), where(a, 0, g)) \
  \
  ROW(relu_backward, 2, real,       where(b <= 0, 0, a),     relu_backward(g, b), constant)
// clang-format on
