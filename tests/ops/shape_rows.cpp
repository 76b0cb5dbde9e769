#include "harness/row.h"

namespace weft::test {
namespace {

void pads(Row& row) {
  row.on({int16, float32, float64}, "[2,4,5]");
  row.slack(2).on("[2,3,4,5]; [0,2,4,5]; [4,8,47,53]");
}

WEFT_ROWS(shape) {
  ROW(cat, "torch.cat([a, b, c], 1)", cat({a, b, c}, 1))
      .on(every_dtype, "[2,3] [2,1] [2,4]")
      .on("[2,3] [2,0] [0]; [2,3]:i64 [2,1]:f16 [2,2]:bool; [2,3]:u8 [2,1]:i8 [2,2]:u8")
      .on("[2,3] [2,1]:f64 [2,2]; [2,3,4,5] [2,1,4,5] [2,2,4,5]; [301,233] [301,1] [301,99]");
  ROW(cat, "torch.cat([a, a]), torch.cat([b])", {cat({a, a}), cat({b})}).on("[0] [0]; [2,3] [3]");
  ROW(cat, "torch.cat(a.split(3))", cat(weft::split(a, 3))).on("[301,233]");
  ROW(stack, "torch.stack([a, b]), torch.stack([a, b], -1)", {stack({a, b}), stack({a, b}, -1)})
      .on("[] []; [0,3] [0,3]; [2,3] [2,3]; [3]:i32 [3]; [301,233] [301,233]");

  ROW(repeat, "a.repeat(2, 1, 3)", repeat(a, {2, 1, 3}))
      .slack(2)
      .on(every_dtype, "[2,3]")
      .on("[]; [0,2]; [2,3,4]; [101,233]");
  ROW(repeat, "a.repeat(1, 1), a.repeat(0, 2)", {repeat(a, {1, 1}), repeat(a, {0, 2})}).on("[2,3]");
  ROW(repeat_interleave, "a.repeat_interleave(3)", repeat_interleave(a, 3))
      .on({int8, float32}, "[]; [0]; [2,3]");
  ROW(repeat_interleave, "a.repeat_interleave(2, 1)", repeat_interleave(a, 2, 1))
      .on("[2,3]; [2,3,4]; [301,233]");
  ROW(repeat_interleave, "a.repeat_interleave(b, 0)", repeat_interleave(a, b, 0))
      .is(Row::reads_values)
      .on("[7,2] [7]:i64:0..4; [7] [7]:i32:0..4; [3,2] [1]:i64:2..4; [3] []:i64:2..4; [0] [0]:i64");
  ROW(repeat_interleave, "a.repeat_interleave(b, output_size=12)",
      repeat_interleave(a, b, {.output_size = 12}))
      .on("[2,3] [6]:i64:2..3");

  ROW(flip, "a.flip(0), a.flip(-1)", {flip(a, 0), flip(a, -1)})
      .on(every_dtype, "[3,37]")
      .on("[]; [0,3]; [301,233]");
  ROW(flip, "a.flip(0, 2), a.flip(())", {flip(a, {0, 2}), flip(a, {})}).on("[2,3,4]; [5,1,3,2]");
  ROW(roll, "a.roll(2), a.roll(-7)", {roll(a, 2), roll(a, -7)})
      .on({int8, float32}, "[]; [0]; [7]; [2,3]");
  ROW(roll, "a.roll((1, -9, 1), (0, -1, 0))", roll(a, {1, -9, 1}, {0, -1, 0}))
      .on("[5]; [3,4]; [0,3]; [3,2,4,5]; [301,233]");

  pads(ROW(pad, "F.pad(a, (1, 2, 3, 0), value=3)", pad(a, {1, 2, 3, 0}, {.value = 3}))
           .on(every_dtype, "[2,3]")
           .on("[0,3]"));
  pads(ROW(pad, "F.pad(a, (-1, 2, 1, -3))", pad(a, {-1, 2, 1, -3})));
  ROW(pad, "F.pad(a, ())", pad(a, {})).on("[]; [3]");
  pads(ROW(pad, "F.pad(a, (4, 1, 2, 3), 'reflect')",
           pad(a, {4, 1, 2, 3}, {.mode = PadMode::reflect})));
  pads(ROW(pad, "F.pad(a, (-3, 4, 2, -1), 'reflect')",
           pad(a, {-3, 4, 2, -1}, {.mode = PadMode::reflect})));
  pads(ROW(pad, "F.pad(a, (7, 1, 0, 2), 'replicate')",
           pad(a, {7, 1, 0, 2}, {.mode = PadMode::replicate})));
  pads(ROW(pad, "F.pad(a, (-2, 1, 2, -1), 'replicate')",
           pad(a, {-2, 1, 2, -1}, {.mode = PadMode::replicate})));
  pads(ROW(pad, "F.pad(a, (5, 1, 2, 3), 'circular')",
           pad(a, {5, 1, 2, 3}, {.mode = PadMode::circular})));
  pads(ROW(pad, "F.pad(a, (-1, 2, 2, -1), 'circular')",
           pad(a, {-1, 2, 2, -1}, {.mode = PadMode::circular})));
}

}  // namespace
}  // namespace weft::test
