#include "harness/row.h"

namespace weft::test {
namespace {

// backends/cpu/convolution_test.cpp sweeps the attributes; these hold them to PyTorch's meaning.

WEFT_ROWS(convolution) {
  Row& plain = ROW(conv2d, "F.conv2d(a, b, c)", conv2d(a, b, c)).slack(8);
  plain.on(floats, "[2,3,6,7] [4,3,3,2] [4]").on("[3,6,7] [4,3,3,2] [4]; [0,3,6,7] [4,3,3,2] [4]");
  plain.on("[1,1,1,1] [1,1,1,1] [1]; [2,6,3,3] [17,6,3,3] [17]; [2,17,5,4] [6,17,1,1] [6]");
  plain.on("[1,1,28,28] [6,1,5,5] [6]; [40,1,28,28] [6,1,5,5] [6]; [40,6,12,12] [16,6,5,5] [16]");
  plain.on(wide_floats, "[1,70,9,8] [17,70,3,3] [17]; [3,17,9,8] [70,17,3,3] [70]");

  ROW(conv2d, "F.conv2d(a, b, padding=1)", conv2d(a, b, {}, {.padding = 1}))
      .slack(8)
      .on("[2,3,5,6] [6,3,3,3]; [1,3,1,1] [2,3,3,3]; [1,2,2,3] [3,2,1,1]; [4,70,8,8] [70,70,3,3]");
  ROW(conv2d, "F.conv2d(a, b, c, stride=2, padding=(2, 0))",
      conv2d(a, b, c, {.stride = 2, .padding = {2, 0}}))
      .slack(8)
      .on("[2,3,8,8] [6,3,3,3] [6]; [1,17,5,6] [3,17,1,1] [3]; [40,3,15,16] [17,3,5,5] [17]");
  ROW(conv2d, "F.conv2d(a, b, stride=(1, 3))", conv2d(a, b, {}, {.stride = {1, 3}}))
      .slack(8)
      .on("[1,1,1,9] [1,1,1,2]; [2,6,4,10] [3,6,2,2]");
  ROW(conv2d, "F.conv2d(a, b, c, 2, 1, (3, 2))",
      conv2d(a, b, c, {.stride = 2, .padding = 1, .dilation = {3, 2}}))
      .slack(8)
      .on("[2,3,9,8] [6,3,3,3] [6]; [1,17,7,7] [3,17,2,3] [3]; [40,6,15,16] [17,6,3,3] [17]");
  ROW(conv2d, "F.conv2d(a, b, c, stride=2, groups=2)", conv2d(a, b, c, {.stride = 2, .groups = 2}))
      .slack(8)
      .on("[1,2,3,4] [2,1,2,2] [2]; [2,6,7,8] [34,3,3,3] [34]; [8,70,9,9] [6,35,3,3] [6]");
  ROW(conv2d, "F.conv2d(a, b, padding=1, groups=17)",
      conv2d(a, b, {}, {.padding = 1, .groups = 17}))
      .slack(8)
      .on("[2,17,5,6] [17,1,3,3]; [8,17,12,12] [34,1,3,3]");

  ROW(conv2d, "F.conv2d(a, b, c, padding='same', dilation=(1, 3))",
      conv2d(a, b, c, {.padding = Padding::same, .dilation = {1, 3}}))
      .slack(8)
      .on("[2,3,5,6] [4,3,3,3] [4]; [2,3,5,6] [4,3,2,4] [4]; [3,1,1] [2,3,4,2] [2]");
  ROW(conv2d, "F.conv2d(a, b, padding='valid')", conv2d(a, b, {}, {.padding = Padding::valid}))
      .slack(8)
      .on("[2,3,5,6] [4,3,2,3]");

  ROW(conv1d, "F.conv1d(a, b, c)", conv1d(a, b, c))
      .slack(8)
      .on(floats, "[2,3,9] [4,3,3] [4]")
      .on("[3,9] [4,3,2] [4]; [0,3,9] [4,3,2] [4]; [1,1,1] [1,1,1] [1]; [9,17,300] [20,17,5] [20]");
  ROW(conv1d, "F.conv1d(a, b, None, 2, 3, 2, 2)",
      conv1d(a, b, {}, {.stride = 2, .padding = 3, .dilation = 2, .groups = 2}))
      .slack(8)
      .on("[2,4,9] [6,2,3]; [2,2,1] [2,1,4]");
  ROW(conv1d, "F.conv1d(a, b, padding='same')", conv1d(a, b, {}, {.padding = Padding::same}))
      .slack(8)
      .on("[2,3,7] [4,3,3]; [2,3,7] [4,3,4]; [3,1] [2,3,2]");

  ROW(conv_transpose2d, "F.conv_transpose2d(a, b, c)", conv_transpose2d(a, b, c))
      .slack(8)
      .on(wide_floats, "[2,3,4,5] [3,4,3,2] [4]")
      .on("[3,4,5] [3,4,3,2] [4]; [0,3,4,5] [3,4,3,2] [4]; [9,17,8,9] [17,20,3,3] [20]");
  ROW(conv_transpose2d, "F.conv_transpose2d(a, b, None, 2, 1)",
      conv_transpose2d(a, b, {}, {.stride = 2, .padding = 1}))
      .slack(8)
      .on(floats, "[2,3,4,5] [3,4,4,4]")
      .on("[1,2,1,1] [2,3,3,3]; [2,3,3,3] [3,2,1,1]");
  ROW(conv_transpose2d, "F.conv_transpose2d(a, b, c, (2, 3), (1, 0), (1, 2), 2, (1, 2))",
      conv_transpose2d(a, b, c,
                       {.stride = {2, 3},
                        .padding = {1, 0},
                        .output_padding = {1, 2},
                        .groups = 2,
                        .dilation = {1, 2}}))
      .slack(8)
      .on("[2,4,3,4] [4,3,3,2] [6]; [2,2,3,4] [2,1,3,3] [2]");

  ROW(conv_transpose1d, "F.conv_transpose1d(a, b, c, 3, 1, 2, 2)",
      conv_transpose1d(a, b, c, {.stride = 3, .padding = 1, .output_padding = 2, .groups = 2}))
      .slack(8)
      .on("[2,4,5] [4,3,4] [6]; [4,1] [4,3,1] [6]");
  ROW(conv_transpose1d, "F.conv_transpose1d(a, b, None, 1, 1, 2, 1, 3)",
      conv_transpose1d(a, b, {}, {.padding = 1, .output_padding = 2, .dilation = 3}))
      .slack(8)
      .on("[2,3,5] [3,4,2]");
}

}  // namespace
}  // namespace weft::test
