#include "harness/row.h"

namespace weft::test {
namespace {

WEFT_ROWS(indexing) {
  ROW(index_select, "a.index_select(0, b)", index_select(a, 0, b))
      .on(every_dtype, "[4,3] [7]:i64:0..4")
      .on("[4] [7]:i32:0..4; [4,3] [0]:i64; [4,3] []:i64:0..4; [4,0] [2]:i64:0..4")
      .on("[] [1]:i64:0..1; [50,1,28,28] [100]:i64:0..50");
  ROW(index_select, "a.index_select(-1, b)", index_select(a, -1, b))
      .on("[2,3,4] [7]:i64:0..4; [301,99] [233]:i64:0..99");
  ROW(index_add, "a.index_add(0, b, c)", index_add(a, 0, b, c))
      .slack(4)
      .on(every_dtype, "[4,3] [7]:i64:0..4 [7,3]")
      .on("[4] [7]:i32:0..4 [7]; [4,3] [0]:i64 [0,3]; [9,301] [233]:i64:0..9 [233,301]");
  ROW(index_add, "a.index_add(1, b, c, alpha=-2)", index_add(a, 1, b, c, {.alpha = -2}))
      .slack(4)
      .on("[2,4,3] [7]:i64:0..4 [2,7,3]; [301,9] [233]:i64:0..9 [301,233]");

  ROW(one_hot, "F.one_hot(a.long(), 10)", one_hot(a, 10))
      .on(integers, "[2,3]:0..10")
      .on({int64}, "[]:0..10; [0]; [20011]:0..10");
  ROW(one_hot, "F.one_hot(a, 3).to(b.dtype)", one_hot(a, 3, {.dtype = b->dtype()}))
      .on(every_dtype, "[2]:i64:0..3 []");
  ROW(one_hot, "F.one_hot(a)", one_hot(a)).is(Row::reads_values).on({int64}, "[7]:0..5");
}

}  // namespace
}  // namespace weft::test
