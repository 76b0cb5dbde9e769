#include "harness/row.h"

// Tensors among the indices of `[]` and `set`.
namespace weft::test {
namespace {

WEFT_ROWS(subscript) {
  ROW(operator[], "a[b]", a[b.held])
      .slack(4)
      .on(every_dtype, "[4,3] [7]:i64:-4..4")
      .on("[4] [2,3]:i32:-4..4; [4,3] []:i64:-4..0; [4,3] [0]:i64; [4,0] [2]:i64:0..4")
      .on("[0,3] [0]:i64; [99,233] [301]:i64:-99..99");
  ROW(operator[], "a[b, c]", a[{b.held, c.held}])
      .slack(4)
      .on("[4,5] [7]:i64:-4..4 [7]:i64:-5..5; [4,5,2] [3,1]:i64:0..4 [2]:i32:0..5")
      .on("[4,5] [1]:i64:0..4 [0]:i64; [99,77] [301,1]:i64:0..99 [233]:i64:-77..77");

  // Where the indexed dimensions go.
  ROW(operator[], "a[:, b, c], a[:, b, :, c], a[b, None, c], a[..., b, 1:, c]",
      {a[{Slice(), b.held, c.held}], a[{Slice(), b.held, Slice(), c.held}],
       a[{b.held, newaxis, c.held}], a[{ellipsis, b.held, Slice(1), c.held}]})
      .slack(4)
      .on("[3,4,5,6] [2,1]:i64:-3..3 [7]:i64:0..3; [3,4,5,6] []:i64:0..3 [7]:i64:0..3")
      .on("[3,4,5,6] [7]:i64:0..3 []:i64:0..3; [3,4,5,6] []:i64:0..3 []:i64:0..3");
  ROW(operator[], "a[1, :, b], a[:, b, 1, b], a[:, b, ..., b]",
      {a[{1, Slice(), b.held}], a[{Slice(), b.held, 1, b.held}],
       a[{Slice(), b.held, ellipsis, b.held}]})
      .slack(4)
      .on("[2,3,4,5] [7]:i64:0..3");

  ROW(operator[], "a[b]", a[b.held])
      .is(Row::reads_values)
      .on("[9] [9]:bool; [9,2] [9]:bool; [3,4,2] [3,4]:bool; [0,3] [0]:bool; [] []:bool")
      .on("[3] []:bool:0..1; [3] []:bool:1..2; [301,233] [301,233]:bool");
  ROW(operator[], "a[:, b], a[c, b], a[..., b, c]",
      {a[{Slice(), b.held}], a[{c.held, b.held}], a[{ellipsis, b.held, c.held}]})
      .is(Row::reads_values)
      .slack(4)
      .on("[2,3,4,2] [3,4]:bool [3,1]:i64:0..2");

  // Sorting makes the positions distinct: of repeats, PyTorch gives the losers a gradient too.
  WRITE(set, "x[b.argsort()] = c", x.set(argsort(b), c))
      .on(every_dtype, "[6,3] [4]:i64:0..999999 [4,3]")
      .on("[6,3] [4]:i64:0..999999 [3]; [6,3] [4]:i64:0..999999 []; [6,3] [0]:i64 [3]")
      .on("[6] [4]:i64:0..999999 [1,1,4]; [310,233] [301]:i64:0..999999999 [301,233]");
  WRITE(set, "x[1:, b.argsort() - 5, 0] = c", x.set({Slice(1), argsort(b) - 5, 0}, c))
      .on("[3,5,2] [4]:i64:0..999999 [2,4]");
  WRITE(set, "x[b, :, c] = 7", x.set({b.held, Slice(), c.held}, 7))
      .on({int16, float32}, "[4,2,5] [3,1]:i64:-4..4 [2]:i32:-5..5");
  WRITE(set, "x[b] = c", x.set(b.held, c))
      .on({int32}, "[4,3] [9]:i64:-4..4 [9,3]; [4] [3,5]:i64:0..4 [3,5]");
  WRITE(set, "x[b.argsort()] = x.clone()", x.set(argsort(b), x)).on("[9,2] [9]:i64:0..999999");
  WRITE(set, "x[b] = 7", x.set(b.held, 7))
      .on(every_dtype, "[3,7] [3,7]:bool")
      .on("[] []:bool; [0,3] [0,3]:bool; [9,2] [9]:bool; [301,233] [301,233]:bool");
  WRITE(set, "x[1:][b] = c", x[Slice(1)].set(b.held, c)).on("[4,7] [3,7]:bool []");
  WRITE(set, "x[:, b] = c", x.set({Slice(), b.held}, c))
      .is(Row::reads_values)
      .on("[2,9] [9]:bool [2,1]; [2,3,4,5] [3,4]:bool [5]");
  WRITE(set, "x[b] = x[b] * 2", x.set(b.held, x[b.held] * 2))
      .is(Row::reads_values)
      .on("[3,7] [3,7]:bool; [9,2] [9]:bool");
}

}  // namespace
}  // namespace weft::test
