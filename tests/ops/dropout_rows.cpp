#include "harness/row.h"

namespace weft::test {
namespace {

WEFT_ROWS(dropout) {
  ROW(dropout, "F.dropout(a.detach(), 0.3)", dropout(a->detach(), {.p = 0.3}))
      .is(Row::random)
      .on(floats, "[4,5]")
      .on("[]; [0,3]; [300,201]");
  ROW(dropout, "F.dropout(a, training=False)", dropout(a, {.training = false}))
      .on(every_dtype, "[4,5]");
  ROW(dropout, "F.dropout(a, 0)", dropout(a, {.p = 0})).on("[4,5]");
  ROW(dropout, "F.dropout(a, 1)", dropout(a, {.p = 1})).on("[4,5]; [4,5]:with=nan");
}

}  // namespace
}  // namespace weft::test
