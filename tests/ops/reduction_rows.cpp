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

/// Long products stay near 1. PyTorch rounds a half product at every step, so those are short.
void factors(Row& row) {
  row.slack(4).on(every_dtype, "[2,2]").on(wide_floats, "[3,37]:0.5..1.6; [1,9,19]:-1.6..1.6");
  row.on(integers, "[3,37]:1..100; [1,9,19]").on("[0,3]; [3,0]; [3,1]; [2,3,2,2]");
  row.on("[9,7]:with=0; [9,4]:whole; [1,4,9]:whole");
}

/// Some results are true and some false, whether the op is `all` or `any`.
void truths(Row& row) {
  row.on(every_dtype, "[37,3]:0..2:whole; [2,2,19]:0..2:whole").on("[0,3]; [3,0]; [3,1]");
  row.on({uint8}, "[9,9001]:0..1.0001:whole; [9,9001]:0.9999..2:whole; [3,70,301]:0..1.01:whole");
  row.on("[9,3]:0..1:whole:with=nan,-0,1e-40").on({int64}, "[9,3]:0..1:with=4294967296");
}

Outputs both(const ValuesAndIndices& pair) { return {pair.values, pair.indices}; }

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

  whole(ROW(nansum, "a.nansum()", nansum(a)).on("[0,3]; [70001]:-1..2:with=nan"));
  along(ROW(nansum, "a.nansum(1)", nansum(a, 1)).on("[3,0]; [37,1]:with=nan"));
  several(ROW(nansum, "a.nansum((0, 2), True)", nansum(a, {0, 2}, {.keepdim = true})));
  ROW(nansum, "a.nansum(dtype=f64), a.detach().nansum(dtype=i64)",
      {nansum(a, {.dtype = float64}), nansum(a, {.dtype = int64})})
      .on({float16, float32}, "[37]:with=nan");

  factors(ROW(prod, "a.prod(1)", prod(a, 1)));
  ROW(prod, "a.prod()", prod(a)).slack(4).on("[]; [0,3]; [2,3,2]; [3,4]:whole; [19]:with=0");
  ROW(prod, "a.prod(2, True).prod(0, True)", prod(a, {0, 2}, {.keepdim = true})).on("[2,3,2]");
  ROW(prod, "a.prod(0, dtype=f64)", prod(a, 0, {.dtype = float64})).on({int8, float32}, "[5,3]");
  ROW(prod, "a.double().prod(1).float()", prod(a, 1))
      .slack(64)
      .on("[2,20011]:0.99..1.01; [3,70,301]:0.9..1.1");
  ROW(prod, "a.detach().prod(1)", prod(a->detach(), 1)).on("[19,3]:with=nan,inf,0,-inf");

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

  whole(ROW(max, "a.max()", max(a)));
  whole(ROW(min, "a.min()", min(a)));
  along(ROW(max, "a.max(1)", both(max(a, 1))).on({bool_}, "[9,3]"));
  along(ROW(min, "a.min(1)", both(min(a, 1))).on({bool_}, "[9,3]"));
  ROW(max, "a.max(-1, True)", both(max(a, -1, {.keepdim = true}))).on("[]; [5]; [2,3]");

  truths(ROW(all, "a.all(1), a.all()", {all(a, 1), all(a)}));
  truths(ROW(any, "a.any(1), a.any()", {any(a, 1), any(a)}));
  ROW(all, "a.all((0, -1), True), a.any((0, -1), True)",
      {all(a, {0, -1}, {.keepdim = true}), any(a, {0, -1}, {.keepdim = true})})
      .on({bool_}, "[2,37,2]");
  ROW(any, "a.all(0), a.any(-1)", {all(a, 0), any(a, -1)}).on("[]");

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
