#include "harness/row.h"

namespace weft::test {
namespace {

Outputs both(const ValuesAndIndices& pair) { return {pair.values, pair.indices}; }

/// Rows short enough to compare, long enough to count, and long enough to split between threads.
void along(Row& row) {
  row.on(every_dtype, "[2,300]").on({int32, int64, float16, float32, float64}, "[2,300]:special");
  row.on({int64, float32, float64}, "[5,19]:special; [5,19]; [2,131,3]:whole");
  row.on("[0,9]; [3001,9]; [1,70001]:-99..99:whole:with=nan");
}

WEFT_ROWS(sort) {
  along(ROW(sort, "a.sort(dim=1, stable=True)", both(sort(a, 1))).on("[3,0]; [3,1]"));
  along(ROW(sort, "a.sort(dim=1, descending=True, stable=True)",
            both(sort(a, 1, {.descending = true, .stable = true}))));
  ROW(sort, "a.sort(descending=True)", both(sort(a, {.descending = true}))).on("[]; [5]; [2,3,4]");
  ROW(argsort, "a.argsort(stable=True), a.argsort(dim=0, descending=True, stable=True)",
      {argsort(a), argsort(a, 0, {.descending = true})})
      .on({int64, float32}, "[]; [0]; [131,3]:whole; [70001]:-1e9..1e9");

  // PyTorch leaves the order of ties in topk open, so its stable sort stands in where there are
  // any.
  along(ROW(topk, "[t[:, :5] for t in a.sort(dim=1, descending=True, stable=True)]",
            both(topk(a, 5, 1))));
  along(ROW(topk, "[t[:, :1] for t in a.sort(dim=1, stable=True)]",
            both(topk(a, 1, 1, {.largest = false}))));
  ROW(topk, "a.topk(100)", both(topk(a, 100))).on({float64}, "[100]; [2,1599]; [2,1600]; [70001]");
  ROW(topk, "a.topk(2, 0, False)", both(topk(a, 2, 0, {.largest = false, .sorted = false})))
      .on("[2]; [37,3]");
  ROW(topk, "a.topk(0)", both(topk(a, 0))).on("[0]; [2,3]");
  ROW(topk, "a.topk(1)", both(topk(a, 1))).on("[]; [1]");
}

}  // namespace
}  // namespace weft::test
