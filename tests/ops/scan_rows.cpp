#include "harness/row.h"

namespace weft::test {
namespace {

WEFT_ROWS(scan) {
  ROW(cumsum, "a.cumsum(1)", cumsum(a, 1))
      .on(every_dtype, "[6,37]; [2,5,19]")
      .on("[0,3]; [3,0]; [3,1]; [2,3,4,5]; [2,20011]; [9001,7]; [3,20,1031]")
      .on("[9,19]:with=nan,inf,-inf; [64,2]:with=-0")
      .on({float16, bfloat16}, "[1,3000,3]:0..2")
      .on({int64}, "[3,37]:special");
  ROW(cumsum, "a.cumsum(0), a.cumprod(-1)", {cumsum(a, 0), cumprod(a, -1)}).on("[]; [5]; [2,3]");
  ROW(cumsum, "a.cumsum(0, dtype=f64), a.detach().cumsum(0, dtype=i8), a.cumprod(0, dtype=f64)",
      {cumsum(a, 0, {.dtype = float64}), cumsum(a, 0, {.dtype = int8}),
       cumprod(a, 0, {.dtype = float64})})
      .on({int64, float32}, "[9]:1..100");

  ROW(cumprod, "a.cumprod(1)", cumprod(a, 1))
      .slack(4)
      .on(integers, "[6,37]:1..100; [2,5,19]")
      .on(wide_floats, "[6,37]:0.5..1.6; [2,5,19]")
      .on("[0,3]; [3,0]; [3,1]; [2,3,4,5]; [9001,7]; [3,20,1031]:0.8..1.2")
      .on("[9,10]:with=0; [9,7]:whole; [1,7,9]:whole");
  ROW(cumprod, "a.float().cumprod(1).to(a.dtype)", cumprod(a, 1))
      .on({float16, bfloat16}, "[6,37]:0.9..1.1");
  ROW(cumprod, "a.detach().cumprod(1)", cumprod(a->detach(), 1)).on("[19,4]:with=nan,inf,0,-inf");
}

}  // namespace
}  // namespace weft::test
