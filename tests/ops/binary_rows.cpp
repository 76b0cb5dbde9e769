#include "harness/row.h"

namespace weft::test {
namespace {

void shapes(Row& row, DType dtype) {
  row.is(Row::elementwise).on({dtype}, "[] []:1..9; [0,3] [3]:1..9; [2,1,5] [3,1]:1..9");
}

void of_any_dtype(Row& row) {
  shapes(row, int32);
  row.on(every_dtype, "[131] [131]").on("[5]:u8 [5]:i8; [5]:i64 [5]:f16; [5]:u8 []:i64:256..257");
}

void of_bits(Row& row) {
  of_any_dtype(row);
  row.on(integers, "[300]:special [300]:-3..70; [300]:special [300]:special");
}

void choice(Row& row) {
  of_any_dtype(row);
  row.on(wide_floats, "[131]:whole [131]:whole; [131]:with=nan,inf [131]:with=nan,-inf");
}

void integer_division(Row& row) {
  shapes(row, int64);
  row.on(integers, "[131]:special [131]:1..100")
      .on({int8, int32, int64}, "[131]:special [131]:-9..-1");
  row.on(
      "[5]:bool [5]:bool:1..2; [5]:u8:0..256 []:i64:300..301; [70001]:i32:-1e9..1e9 "
      "[70001]:i32:1..1e4");
}

void real_division(Row& row) {
  shapes(row, float32);
  row.on(floats, "[131]:-9..9:whole [131]:-4..0:whole");
  row.on(wide_floats,
         "[131]:-9..9 [131]; [300]:with=nan,inf,-inf,0,-0 [300]:with=nan,inf,-inf,0,-0");
}

void division(Row& row) {
  integer_division(row);
  real_division(row);
}

void of_reals(Row& row) {
  shapes(row, float32);
  row.on({int32, float16, bfloat16, float32, float64}, "[131] [131]").on("[5]:i64 [5]:f64");
  row.on(wide_floats, "[300]:with=nan,inf,-inf,0,-0 [300]:with=nan,inf,-inf,0,-0");
}

void with_number(Row& row) {
  row.is(Row::elementwise).on({uint8, int64, float16, float32, float64}, "[37]:1..9");
}

void clamping(Row& row) {
  row.is(Row::elementwise).on({bool_, int8, int64, float16, float32, float64}, "[131]");
  row.on(wide_floats, "[131]:special").on("[]; [0,3]");
}

WEFT_ROWS(binary) {
  division(ROW(remainder, "torch.remainder(a, b)", remainder(a, b)));
  division(ROW(fmod, "torch.fmod(a, b)", fmod(a, b)));
  division(ROW(div, "torch.div(a, b, rounding_mode='trunc')",
               div(a, b, {.rounding_mode = RoundingMode::trunc})));
  division(ROW(div, "torch.div(a, b, rounding_mode='floor')",
               div(a, b, {.rounding_mode = RoundingMode::floor})));
  integer_division(ROW(floor_divide, "torch.floor_divide(a, b)", floor_divide(a, b)));
  with_number(ROW(operator%, "a % 2.5, torch.remainder(a.new_tensor(7), a)", {a % 2.5, 7 % a}));

  of_reals(ROW(atan2, "torch.atan2(a, b)", atan2(a, b)));
  of_reals(ROW(hypot, "torch.hypot(a, b)", hypot(a, b)));
  ROW(pow, "torch.pow(a, b)", pow(a, b))
      .is(Row::elementwise)
      .on(every_dtype, "[131]:0.2..3 [131]")
      .on({int8, int64}, "[131] [131]:-3..70")
      .on(wide_floats,
          "[131] [131]:-3..4:whole; [300]:with=nan,inf,-inf,0,-1 [300]:with=nan,inf,-inf,0,3")
      .on("[]:1..2 []; [0,3] [3]; [5]:i8:1..9 [5]:f64; [5]:f64:1..2 [5]:i16")
      .on("[301,233]:1..2 [233]");
  with_number(ROW(pow, "a**0, a**1, a**2, a**3, a**4",
                  {pow(a, 0), pow(a, 1), pow(a, 2), pow(a, 3), pow(a, 4)}));
  with_number(ROW(pow, "a**0.5, a**-0.5, a**-1.0, a**1.3",
                  {pow(a, 0.5), pow(a, -0.5), pow(a, -1.0), pow(a, 1.3)}));
  with_number(ROW(pow, "2**a, 1.3**a", {pow(2, a), pow(1.3, a)}));

  choice(ROW(minimum, "torch.minimum(a, b)", minimum(a, b)));
  choice(ROW(maximum, "torch.maximum(a, b)", maximum(a, b)));
  clamping(ROW(clamp, "a.clamp(-1, 1)", clamp(a, -1, 1)));
  clamping(ROW(clamp, "a.clamp(1, -0.5)", clamp(a, 1, -0.5)));
  clamping(ROW(clamp, "a.clamp(min=0)", clamp(a, 0)));
  clamping(ROW(clamp, "a.clamp(max=1.0)", clamp(a, {}, 1.0)));
  ROW(clamp, "a.clamp(b, c), a.clamp(min=b), a.clamp(max=c)",
      {clamp(a, Tensor(b), Tensor(c)), clamp(a, Tensor(b)), clamp(a, {}, Tensor(c))})
      .is(Row::elementwise)
      .on({int16, float16, float32, float64}, "[131] [131] [131]")
      .on("[131]:whole:with=nan [131]:whole:with=nan [131]:whole:with=nan; [3,1] [] [4]; [0] [] "
          "[]");

  ROW(lerp, "torch.lerp(a, b, c)", lerp(a, b, c))
      .is(Row::elementwise)
      .on({int32, float16, float32, float64}, "[131] [131] [131]")
      .on("[] [] []; [0] [] []; [3,1] [4] [2,1,1]");
  ROW(lerp, "a.lerp(b, 0.1), a.lerp(b, 1)", {lerp(a, b, 0.1), lerp(a, b, 1)})
      .is(Row::elementwise)
      .on(floats, "[131] [131]");
  ROW(addcmul, "a.addcmul(b, c), a.addcmul(b, c, value=-3)",
      {addcmul(a, b, c), addcmul(a, b, c, {.value = -3})})
      .is(Row::elementwise)
      .on(every_dtype, "[131] [131] [131]")
      .on("[] [] []; [0] [] []; [3,1] [4]:i64 [2,1,1]");

  ROW(isclose, "a.isclose(b), a.isclose(b, 0.25, 0.5, True)",
      {isclose(a, b), isclose(a, b, {.rtol = 0.25, .atol = 0.5, .equal_nan = true})})
      .is(Row::elementwise)
      .on(every_dtype, "[131]:whole [131]:whole")
      .on(wide_floats, "[999]:special [999]:special; [131]:1..1.00003 []:1..1.00003; [0] []");
  ROW(allclose, "torch.tensor([a.allclose(b), a.allclose(b, atol=0.2)])",
      tensor({allclose(a, b), allclose(a, b, {.atol = 0.2})}).to(a->device()))
      .is(Row::reads_values)
      .on("[9]:1..1.1 [9]:1..1.1; [9]:with=nan []; [0] []");

  choice(ROW(logical_and, "torch.logical_and(a, b)", logical_and(a, b)));
  choice(ROW(logical_or, "torch.logical_or(a, b)", logical_or(a, b)));
  choice(ROW(logical_xor, "torch.logical_xor(a, b)", logical_xor(a, b)));
  of_bits(ROW(bitwise_and, "torch.bitwise_and(a, b)", bitwise_and(a, b)));
  of_bits(ROW(bitwise_or, "torch.bitwise_or(a, b)", bitwise_or(a, b)));
  of_bits(ROW(bitwise_xor, "torch.bitwise_xor(a, b)", bitwise_xor(a, b)));
  of_bits(ROW(bitwise_left_shift, "torch.bitwise_left_shift(a, b)", bitwise_left_shift(a, b)));
  of_bits(ROW(bitwise_right_shift, "torch.bitwise_right_shift(a, b)", bitwise_right_shift(a, b)));
  ROW(operator&, "a & b, a & 3", {a & b, a & 3}).on({int16}, "[8] [8]");
  ROW(operator|, "a | b, a | 3", {a | b, a | 3}).on({int16}, "[8] [8]");
  ROW(operator^, "a ^ b, a ^ 3", {a ^ b, a ^ 3}).on({int16}, "[8] [8]");
  ROW(operator<<, "a << b, a << 3", {a << b, a << 3}).on({int16}, "[8] [8]");
  ROW(operator>>, "a >> b, a >> 3", {a >> b, a >> 3}).on({int16}, "[8] [8]");

  WRITE(operator%=, "x %= b", x %= b).on({int32}, "[8] [8]:1..5");
  WRITE(operator&=, "x &= b", x &= b).on({uint8, int64, float32}, "[3,4] [4]");
  WRITE(operator|=, "x |= b", x |= b).on({uint8, int64, float32}, "[3,4] [4]");
  WRITE(operator^=, "x ^= b", x ^= b).on({uint8, int64, float32}, "[3,4] [4]");
  WRITE(operator<<=, "x <<= b", x <<= b).on({uint8, int64, float32}, "[3,4] [4]");
  WRITE(operator>>=, "x >>= b", x >>= b).on({uint8, int64, float32}, "[3,4] [4]");
  WRITE(operator%=, "x = x % b", x %= b).on("[8] [8]:1..2");
}

}  // namespace
}  // namespace weft::test
