#include "harness/row.h"

namespace weft::test {
namespace {

void images(Row& row) {
  row.on("[2,3,7,8]; [1,17,7,8]; [3,8,7]; [2,6,7,8]:whole; [2,6,7,8]:with=nan; [1,6,7,8]:special");
  row.on("[9,17,20,21]");
}

WEFT_ROWS(pooling) {
  images(ROW(max_pool2d, "F.max_pool2d(a, 2)", max_pool2d(a, 2))
             .on(every_dtype, "[2,6,4,5]")
             .on("[0,3,4,4]; [1,1,2,2]; [40,6,24,24]; [40,16,8,8]:whole; [2,70,9,9]"));
  images(ROW(max_pool2d, "F.max_pool2d(a, 3, 1)", max_pool2d(a, 3, {.stride = 1})));
  images(ROW(max_pool2d, "F.max_pool2d(a, 3, 2, 1)", max_pool2d(a, 3, {.stride = 2, .padding = 1}))
             .on("[1,2,1,1]; [1,6,5,5]:-2..-1"));
  images(ROW(max_pool2d, "F.max_pool2d(a, (2, 3), (3, 1), (1, 0))",
             max_pool2d(a, {2, 3}, {.stride = {3, 1}, .padding = {1, 0}})));
  images(ROW(max_pool2d, "F.max_pool2d(a, 2, 1, 1, (3, 2))",
             max_pool2d(a, 2, {.stride = 1, .padding = 1, .dilation = {3, 2}})));
  images(
      ROW(max_pool2d, "F.max_pool2d(a, 2, ceil_mode=True)", max_pool2d(a, 2, {.ceil_mode = true}))
          .on("[1,1,1,1]"));
  images(ROW(max_pool2d, "F.max_pool2d(a, 3, 3, 1, ceil_mode=True)",
             max_pool2d(a, 3, {.stride = 3, .padding = 1, .ceil_mode = true})));
}

}  // namespace
}  // namespace weft::test
