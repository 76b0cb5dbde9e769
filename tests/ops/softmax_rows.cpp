#include "harness/row.h"

namespace weft::test {
namespace {

void along(Row& row) {
  row.slack(4).on(every_dtype, "[3,37]").on(floats, "[2,5,19]");
  row.on("[0,3]; [3,0]; [3,1]; [2,20011]; [3001,10]; [3,70,301]; [9,10]:-300..300");
  row.on("[9,10]:with=-inf; [9,10]:with=nan; [9,10]:with=inf; [64,2]:special");
}

WEFT_ROWS(softmax) {
  along(ROW(softmax, "a.softmax(1)", softmax(a, 1)));
  along(ROW(log_softmax, "a.log_softmax(1)", log_softmax(a, 1)));
  ROW(softmax, "a.softmax(0), a.log_softmax(-1)", {softmax(a, 0), log_softmax(a, -1)})
      .on("[]; [5]; [2,3]");
  ROW(softmax, "a.softmax(0, dtype=f32)", softmax(a, 0, {.dtype = float32}))
      .on({int64, float16}, "[5]");
}

}  // namespace
}  // namespace weft::test
