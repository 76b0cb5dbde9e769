#include "harness/row.h"

namespace weft::test {
namespace {

void whole(Row& row) {
  row.slack(4).on(every_dtype, "[131]").on("[]; [1]; [2,3,4]; [70001]:-1..2; [301,233]:-1..2");
  row.on("[37]:with=nan; [37]:with=inf; [37]:with=-inf; [37]:whole");
}

/// For dimension 1: innermost, outermost and in between; short and long; with few results and many.
void along(Row& row) {
  row.slack(4).on({uint8, int64, float16, bfloat16, float32, float64}, "[3,37]; [1,5,19]");
  row.on("[0,3]; [3,1]; [2,3,4,5]; [2,20011]:-1..2; [1,20011,3]:-1..2; [9001,7]; [3,70,301]");
  row.on("[9,19]:with=nan; [1,9,19]:with=nan; [9,19]:with=inf,-inf; [9,37]:whole; [1,9,37]:whole");
}

void several(Row& row) { row.slack(4).on("[2,3,4]; [3,4,5,2]:whole; [2,0,3]; [40,6,577]:-1..2"); }

WEFT_ROWS(reduction) {
  whole(ROW(sum, "a.sum()", sum(a)).on("[0,3]").on({int8, int64}, "[131]:special"));
  along(ROW(sum, "a.sum(1)", sum(a, 1)).on("[3,0]").on({float16}, "[1,3000,3]:0..2"));
  several(ROW(sum, "a.sum((0, 2), keepdim=True)", sum(a, {0, 2}, {.keepdim = true})));
  ROW(sum, "a.sum((0, -1))", sum(a, {0, -1})).slack(4).on("[2,3]; [40,6,24,24]");
  ROW(sum, "a.sum((0, 2, 3))", sum(a, {0, 2, 3})).slack(4).on("[40,6,24,24]:-1..2");
  ROW(sum, "a.sum(-1)", sum(a, -1)).on("[]");
  ROW(sum, "a.sum((0, 1), keepdim=True)", sum(a, {.keepdim = true})).on("[2,3]");
  ROW(sum, "a.sum(0, dtype=f64)", sum(a, 0, {.dtype = float64}))
      .on({int8, float16, float32}, "[5,3]");
  ROW(sum, "a.sum(dtype=i8)", sum(a, {.dtype = int8})).on({int64}, "[131]:0..100");

  whole(ROW(mean, "a.mean()", mean(a)).on("[0,3]").on({float16}, "[400]:499..501"));
  along(ROW(mean, "a.mean(1)", mean(a, 1)).on("[3,0]"));
  several(ROW(mean, "a.mean((0, 2), keepdim=True)", mean(a, {0, 2}, {.keepdim = true})));
  ROW(mean, "a.mean(dtype=f32)", mean(a, {.dtype = float32})).on({bool_, int64}, "[37]");

  whole(ROW(amax, "a.amax()", amax(a)).on(integers, "[37]:-100..-1"));
  along(ROW(amax, "a.amax(1)", amax(a, 1)));
  several(ROW(amax, "a.amax((0, 2), keepdim=True)", amax(a, {0, 2}, {.keepdim = true})));
  whole(ROW(amin, "a.amin()", amin(a)).on(integers, "[37]:1..100"));
  along(ROW(amin, "a.amin(1)", amin(a, 1)));
  several(ROW(amin, "a.amin((0, 2))", amin(a, {0, 2})));

  whole(ROW(argmax, "a.argmax()", argmax(a)).on("[70001]:whole; [70001]:with=nan"));
  along(ROW(argmax, "a.argmax(1)", argmax(a, 1)).on("[1,20011,3]:whole"));
  whole(ROW(argmin, "a.argmin()", argmin(a)).on("[9,7]:whole"));
  along(ROW(argmin, "a.argmin(1)", argmin(a, 1)));
  ROW(argmax, "a.argmax(keepdim=True), a.argmax(-1, True)",
      {argmax(a, {.keepdim = true}), argmax(a, -1, {.keepdim = true})})
      .on("[]; [2,3]");
}

}  // namespace
}  // namespace weft::test
