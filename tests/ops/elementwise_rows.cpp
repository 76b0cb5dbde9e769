#include "harness/row.h"

namespace weft::test {
namespace {

// [131] is long enough for every tail. The last float32 shape of each is split between threads.

void unary(Row& row) {
  row.is(Row::elementwise).on(every_dtype, "[131]").on(floats, "[131]:special");
  row.on("[]; [0,3]; [2,3,4,5]; [70001]");
}

void positive_unary(Row& row) {
  unary(row);
  row.on(wide_floats, "[131]:0.01..50");
}

void binary(Row& row) {
  row.is(Row::elementwise).on(every_dtype, "[131] [131]");
  row.on({float16, float32, float64, int8, int64}, "[1500]:special [1500]:special");
  row.on(
      "[] []; [0,3] [3]; [37] []; [] [37]; [2,1,5] [3,1]; [2,3,4,5] [3,1,1]; [301,233]:0..2 [233]");
}

/// Mixed dtypes; a 0-d tensor promotes more weakly than one with dimensions.
void promoting(Row& row) {
  binary(row);
  row.on("[5]:u8 [5]:i8; [5]:i64 [5]:f16; [5]:f16 [5]:bf16; [5]:bool [5]:i16; [5] [5]:f64");
  row.on("[5] []:f64; [5]:i32 []:i64; [5]:i32 []:f64; []:u8 []:i16");
}

void comparison(Row& row) {
  promoting(row);
  row.on("[131]:whole [131]:whole");
}

void with_number(Row& row) {
  row.is(Row::elementwise).on({bool_, uint8, int32, float16, float32, float64}, "[37]").on("[]");
}

WEFT_ROWS(elementwise) {
  unary(ROW(neg, "torch.neg(a)", neg(a)));
  unary(ROW(relu, "torch.relu(a)", relu(a)));
  positive_unary(ROW(sqrt, "torch.sqrt(a)", sqrt(a)).on(wide_floats, "[131]:0..1e30"));
  positive_unary(ROW(log, "torch.log(a)", log(a)).on(wide_floats, "[131]:0.999..1.001"));
  unary(ROW(exp, "torch.exp(a)", exp(a)).on(wide_floats, "[131]:-80..-70; [131]:-110..95"));
  ROW(to_unit_float, "a / 255", to_unit_float(a))
      .is(Row::elementwise)
      .on({uint8}, "[999]:0..256; []; [0]; [100,1,28,28]:0..256");

  promoting(ROW(add, "torch.add(a, b)", add(a, b)));
  binary(ROW(sub, "torch.sub(a, b)", sub(a, b)));
  binary(ROW(mul, "torch.mul(a, b)", mul(a, b)));
  promoting(ROW(div, "torch.div(a, b)", div(a, b)));
  ROW(add, "torch.add(a, b, alpha=3)", add(a, b, {.alpha = 3}))
      .is(Row::elementwise)
      .on({int8, int64, float16, float32, float64}, "[131] [131]; [3,1] [2]");
  ROW(sub, "torch.sub(a, b, alpha=0.3)", sub(a, b, {.alpha = 0.3}))
      .is(Row::elementwise)
      .on(wide_floats, "[131] [131]");

  comparison(ROW(eq, "torch.eq(a, b)", eq(a, b)));
  comparison(ROW(ne, "torch.ne(a, b)", ne(a, b)));
  comparison(ROW(lt, "torch.lt(a, b)", lt(a, b)));
  comparison(ROW(le, "torch.le(a, b)", le(a, b)));
  comparison(ROW(gt, "torch.gt(a, b)", gt(a, b)));
  comparison(ROW(ge, "torch.ge(a, b)", ge(a, b)));

  ROW(where, "torch.where(a, b, c)", where(a, b, c))
      .is(Row::elementwise)
      .on(every_dtype, "[131]:bool [131]:special [131]")
      .on("[]:bool [] []; [3,1]:bool [4] [2,1,1]; [5]:bool [5]:i64 [5]:f16; [70001]:bool [70001] "
          "[]");
  ROW(where, "torch.where(a, b, -1.5)", where(a, b, -1.5))
      .on({int32, float16, float32}, "[5]:bool [5]");

  ROW(operator-, "-a", -a).on("[5]");
  ROW(operator+, "a + b", a + b).on("[5] [5]");
  ROW(operator-, "a - b", a - b).on("[5] [5]");
  ROW(operator*, "a * b", a * b).on("[5] [5]");
  ROW(operator/, "a / b", a / b).on("[5] [5]");
  ROW(operator==, "a == b, a == 1, 1 == a", {a == b, a == 1, 1 == a}).on("[8]:whole [8]:whole");
  ROW(operator!=, "a != b, a != 1, 1 != a", {a != b, a != 1, 1 != a}).on("[8]:whole [8]:whole");
  ROW(operator<, "a < b, a < 0, 0 < a", {a < b, a < 0, 0 < a}).on("[8]:whole [8]:whole");
  ROW(operator<=, "a <= b, a <= 0, 0 <= a", {a <= b, a <= 0, 0 <= a}).on("[8]:whole [8]:whole");
  ROW(operator>, "a > b, a > 0, 0 > a", {a > b, a > 0, 0 > a}).on("[8]:whole [8]:whole");
  ROW(operator>=, "a >= b, a >= 0, 0 >= a", {a >= b, a >= 0, 0 >= a}).on("[8]:whole [8]:whole");

  with_number(ROW(operator+, "a + True", a + true));
  with_number(ROW(operator+, "a + 300", a + 300));
  with_number(ROW(operator-, "2 - a", 2 - a));
  with_number(ROW(operator*, "a * 0.1", a * 0.1));
  with_number(ROW(operator/, "a / 3", a / 3));
  with_number(ROW(operator/, "2.5 / a", 2.5 / a));
  with_number(ROW(operator<, "a < 0.5", a < 0.5));
  ROW(operator*, "a * 1e5", a * 1e5).on({float16}, "[8]:-0.5..0.5");

  // Each temporary may be written into, unless the op that made it has saved it.
  ROW(operator*, "(a + b).exp() * (a * b).relu() / (a * a + 1).sqrt()",
      exp(a + b) * relu(a * b) / sqrt(a * a + 1))
      .on("[37] [37]; [4,5] [5]");
}

}  // namespace
}  // namespace weft::test
