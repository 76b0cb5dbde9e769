#include "harness/row.h"

namespace weft::test {
namespace {

// The layout checks transpose each operand in turn. backends/cpu/gemm_test.cpp has every edge tile.

WEFT_ROWS(matmul) {
  Row& product = ROW(matmul, "a @ b", matmul(a, b)).slack(4);
  product.on(floats, "[7,19] [19,21]").on("[5] [5]; [5] [5,3]; [3,5] [5]; [3,1] [1,4]");
  product.on("[0,3] [3,2]; [2,0] [0,3]; [2,3] [3,0]; [0] [0]; [0,2,3] [3,2]");
  product.on("[2,3,4] [4,5]; [3,4] [2,4,5]; [2,1,3,4] [3,4,2]; [4] [2,4,3]; [2,3,4] [4]");
  product.on("[5,4]:with=nan,inf [4,19]; [3,7] [7,9]:i64; [3,7] [7,9]:f64");
  product.on(wide_floats, "[1,1100] [1100,70]; [70,1100] [1100,1]; [1,20011]:0..1 [20011,1]:0..1");
  product.on(wide_floats, "[13,1100] [1100,37]; [25,33] [33,650]; [301,65] [65,71]");
  product.on(floats, "[37,24,40] [37,40,19]");
  product.on(integers, "[7,19] [19,21]")
      .on({int32, int64}, "[2,1,3,4] [3,4,2]; [2,0] [0,3]; [5] [5]");
  product.on({int32, int64}, "[101,300] [300,67]; [70,130] [130,1]; [9,5]:special [5,33]:special");

  ROW(addmm, "torch.addmm(a, b, c)", addmm(a, b, c))
      .slack(4)
      .on(floats, "[3,5] [3,4] [4,5]")
      .on("[] [3,4] [4,5]; [5] [3,4] [4,5]; [3,1] [3,4] [4,5]; [2,3] [2,0] [0,3]");
  ROW(addmm, "torch.addmm(a, b, c, beta=-0.5, alpha=3)", addmm(a, b, c, {.beta = -0.5, .alpha = 3}))
      .slack(4)
      .on(wide_floats, "[7,19] [7,4] [4,19]; [19] [1,4] [4,19]; [13,37] [13,1100] [1100,37]");
  ROW(addmm, "torch.addmm(a, b, c, beta=-2, alpha=3)", addmm(a, b, c, {.beta = -2, .alpha = 3}))
      .on({int32, int64}, "[5] [3,4] [4,5]");
  ROW(addmm, "torch.addmm(a, b, c, beta=0)", addmm(a, b, c, {.beta = 0}))
      .on("[7,9]:with=nan [7,4] [4,9]");

  Row& layer = ROW(linear, "F.linear(a, b, c)", linear(a, b, c)).slack(4);
  layer.on(floats, "[7,19] [5,19] [5]").on("[4] [3,4] [3]; [2,3,4] [5,4] [5]; [0,4] [3,4] [3]");
  layer.on("[1,256] [120,256] [120]; [100,256] [120,256] [120]; [100,84] [10,84] [10]");
  ROW(linear, "F.linear(a, b)", linear(a, b)).on("[2,3,4] [5,4]; [4] [3,4]");
}

}  // namespace
}  // namespace weft::test
