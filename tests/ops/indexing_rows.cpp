#include "harness/row.h"

namespace weft::test {
namespace {

void reduces(Row& row) {
  row.slack(4).on({uint8, int32, int64, bfloat16, float32, float64}, "[3,4] [3,6]:i64:0..4 [3,6]");
  row.on("[2,5,3] [1,4,2]:i64:0..5 [1,4,2]; [3,4] [3,0]:i64 [3,0]");
}

/// With and without `x` itself.
std::vector<Tensor> both_ways(const Tensor& x, const Tensor& index, const Tensor& src,
                              ScatterReduction reduce) {
  return {scatter_reduce(x, 1, index, src, reduce),
          scatter_reduce(x, 1, index, src, reduce, {.include_self = false})};
}

std::string both_ways(const std::string& reduce) {
  const std::string call = "a.scatter_reduce(1, b, c, '" + reduce + "'";
  return call + "), " + call + ", include_self=False)";
}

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

  ROW(gather, "a.gather(1, b)", gather(a, 1, b))
      .slack(4)
      .on(every_dtype, "[3,4] [3,6]:i64:0..4")
      .on("[3,4] [2,6]:i32:0..4; [2,5,3] [1,4,2]:i64:0..5; [3,4] [3,0]:i64")
      .on("[301,99] [301,233]:i64:0..99");
  ROW(gather, "a.gather(0, b)", gather(a, 0, b))
      .slack(4)
      .on("[] []:i64:0..1; [] [3]:i64:0..1; [4] []:i64:0..4; [99,301] [233,301]:i64:0..99");
  // Sorting makes the positions distinct: of repeats, PyTorch gives the losers a gradient too.
  ROW(scatter, "a.scatter(1, b.argsort(1), c)", scatter(a, 1, argsort(b, 1), c))
      .on(every_dtype, "[3,6] [3,4]:i64:0..999999 [3,4]")
      .on("[2,5,3] [1,4,2]:i64:0..999999 [1,4,2]; [3,4] [3,0]:i64 [3,0]")
      .on("[301,240] [301,233]:i64:0..999999999 [301,233]");
  ROW(scatter, "a.scatter(0, b, c)", scatter(a, 0, b, c))
      .on({int32}, "[4,3] [7,2]:i64:0..4 [8,3]; [9,301] [233,301]:i64:0..9 [233,301]")
      .on("[] []:i64:0..1 []; [4] [1]:i64:0..4 [1]:f64");
  ROW(scatter, "a.scatter(-1, b, 3)", scatter(a, -1, b, 3)).on(every_dtype, "[3,6] [2,4]:i64:0..6");
  ROW(scatter_add, "a.scatter_add(0, b, c)", scatter_add(a, 0, b, c))
      .slack(4)
      .on(every_dtype, "[4,3] [7,3]:i64:0..4 [7,3]")
      .on("[] []:i64:0..1 []; [4] [0]:i64 [0]; [4] [37]:i32:0..4 [37]")
      .on("[9,301] [233,301]:i64:0..9 [233,301]");

  ROW(scatter_reduce, "a.scatter_reduce(0, b, c, 'sum')",
      scatter_reduce(a, 0, b, c, ScatterReduction::sum))
      .on("[] []:i64:0..1 []; [4] [7]:i64:0..4 [7]");
  reduces(ROW(scatter_reduce, both_ways("sum"), both_ways(a, b, c, ScatterReduction::sum)));
  reduces(ROW(scatter_reduce, both_ways("mean"), both_ways(a, b, c, ScatterReduction::mean)));
  reduces(ROW(scatter_reduce, both_ways("prod"), both_ways(a, b, c, ScatterReduction::prod))
              .on("[5,3]:whole [5,9]:i64:0..3 [5,9]:whole"));
  reduces(ROW(scatter_reduce, both_ways("amax"), both_ways(a, b, c, ScatterReduction::amax))
              .on("[3,4]:0.1..0.9 [3,9]:i64:0..4 [3,9]:whole")
              .on("[3,4] [3,9]:i64:0..4 [3,9]:with=nan; [301,9] [301,233]:i64:0..9 [301,233]"));
  reduces(ROW(scatter_reduce, both_ways("amin"), both_ways(a, b, c, ScatterReduction::amin))
              .on({bool_}, "[3,4] [3,6]:i64:0..4 [3,6]")
              .on("[3,4]:with=nan [3,9]:i64:0..4 [3,9]"));

  ROW(masked_fill, "a.masked_fill(b, 3)", masked_fill(a, b, 3))
      .on(every_dtype, "[3,37] [37]:bool")
      .on("[] []:bool; [0,3] [3]:bool; [3] [2,3]:bool; [3] [3]:i32; [301,233] [301,1]:bool");
  ROW(masked_fill, "a.masked_fill(b, c)", masked_fill(a, b, c))
      .on("[3,4]:with=nan [3,4]:bool []; [3,4] [4]:bool []:f64");
  ROW(masked_select, "a.masked_select(b)", masked_select(a, b))
      .is(Row::reads_values)
      .on(every_dtype, "[3,7] [3,7]:bool")
      .on("[] []:bool; [0,3] [3]:bool; [5] [4,1]:bool; [3] [3]:u8; [301,233] [301,233]:bool");
  ROW(nonzero, "a.nonzero()", nonzero(a))
      .is(Row::reads_values)
      .on(every_dtype, "[3,7]:0..2:whole")
      .on("[]; []:0..1:whole; [0,3]; [2,3,4]:special; [301,233]:whole; [70001]:bool");

  ROW(one_hot, "F.one_hot(a.long(), 10)", one_hot(a, 10))
      .on(integers, "[2,3]:0..10")
      .on({int64}, "[]:0..10; [0]; [20011]:0..10");
  ROW(one_hot, "F.one_hot(a, 3).to(b.dtype)", one_hot(a, 3, {.dtype = b->dtype()}))
      .on(every_dtype, "[2]:i64:0..3 []");
  ROW(one_hot, "F.one_hot(a)", one_hot(a)).is(Row::reads_values).on({int64}, "[7]:0..5");
}

}  // namespace
}  // namespace weft::test
