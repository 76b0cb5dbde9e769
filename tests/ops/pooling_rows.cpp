#include "harness/row.h"

namespace weft::test {
namespace {

void images(Row& row) {
  row.on("[2,3,7,8]; [1,17,7,8]; [3,8,7]; [2,6,7,8]:whole; [2,6,7,8]:with=nan; [1,6,7,8]:special");
  row.on("[9,17,20,21]");
}

/// The infinities show that nothing leaks from one window into another.
void averaged(Row& row) { row.slack(2).on("[2,3,7,8]; [3,8,7]; [1,6,7,8]:with=inf"); }

void signals(Row& row) { row.on("[2,3,9]; [3,10]; [2,3,16]:with=inf; [2,3,11]:with=nan"); }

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

  signals(ROW(max_pool1d, "F.max_pool1d(a, 2)", max_pool1d(a, 2)).on(floats, "[2,3,7]"));
  signals(ROW(max_pool1d, "F.max_pool1d(a, 3, 2, 1, 2, True)",
              max_pool1d(a, 3, {.stride = 2, .padding = 1, .dilation = 2, .ceil_mode = true})));

  averaged(ROW(avg_pool2d, "F.avg_pool2d(a, 2)", avg_pool2d(a, 2))
               .on(floats, "[2,6,4,5]")
               .on("[0,3,4,4]; [1,1,2,2]; [9,17,20,21]"));
  averaged(
      ROW(avg_pool2d, "F.avg_pool2d(a, 3, 1, 1)", avg_pool2d(a, 3, {.stride = 1, .padding = 1})));
  averaged(ROW(avg_pool2d, "F.avg_pool2d(a, 3, 2, 1, True)",
               avg_pool2d(a, 3, {.stride = 2, .padding = 1, .ceil_mode = true})));
  averaged(
      ROW(avg_pool2d, "F.avg_pool2d(a, (3, 2), 3, 1, True, False)",
          avg_pool2d(a, {3, 2},
                     {.stride = 3, .padding = 1, .ceil_mode = true, .count_include_pad = false})));
  averaged(ROW(avg_pool2d, "F.avg_pool2d(a, 3, ceil_mode=True, divisor_override=5)",
               avg_pool2d(a, 3, {.ceil_mode = true, .divisor_override = 5})));
  signals(ROW(avg_pool1d, "F.avg_pool1d(a, 4, 3, 1, True)",
              avg_pool1d(a, 4, {.stride = 3, .padding = 1, .ceil_mode = true}))
              .slack(2));
  signals(ROW(avg_pool1d, "F.avg_pool1d(a, 3, padding=1, count_include_pad=False)",
              avg_pool1d(a, 3, {.padding = 1, .count_include_pad = false}))
              .slack(2));

  averaged(ROW(adaptive_avg_pool2d, "F.adaptive_avg_pool2d(a, 1)", adaptive_avg_pool2d(a, 1))
               .on(floats, "[2,6,4,5]"));
  averaged(
      ROW(adaptive_avg_pool2d, "F.adaptive_avg_pool2d(a, (3, 5))", adaptive_avg_pool2d(a, {3, 5}))
          .on(floats, "[2,3,6,10]")
          .on("[1,2,2,3]; [1,2,3,5]; [0,2,4,4]; [9,17,20,21]"));
  signals(
      ROW(adaptive_avg_pool1d, "F.adaptive_avg_pool1d(a, 6)", adaptive_avg_pool1d(a, 6)).slack(2));
  images(
      ROW(adaptive_max_pool2d, "F.adaptive_max_pool2d(a, (3, 5))", adaptive_max_pool2d(a, {3, 5}))
          .on(floats, "[2,3,6,10]")
          .on("[1,2,2,3]; [0,2,4,4]; [2,19,6,23]; [1,40,61,60]; [1,3,7,10]:with=nan"));
  signals(ROW(adaptive_max_pool1d, "F.adaptive_max_pool1d(a, 6)", adaptive_max_pool1d(a, 6)));
}

}  // namespace
}  // namespace weft::test
