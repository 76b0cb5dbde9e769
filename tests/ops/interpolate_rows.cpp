#include "harness/row.h"

namespace weft::test {
namespace {

void images(Row& row) {
  row.slack(4).on("[2,3,4,5]; [1,2,1,2]; [1,5,13,3]; [0,3,4,5]; [1,2,6,7]:with=nan");
}

void signals(Row& row) { row.slack(4).on(wide_floats, "[2,3,5]").on("[1,2,23]; [2,1,1]"); }

WEFT_ROWS(interpolate) {
  images(ROW(interpolate, "F.interpolate(a, scale_factor=2)", interpolate(a, {.scale_factor = 2}))
             .on(floats, "[2,3,2,3]")
             .on("[2,3,2,3]:u8; [2,3,5]; [9,17,10,11]"));
  images(ROW(interpolate, "F.interpolate(a, (7, 3))", interpolate(a, {.size = {7, 3}}))
             .on("[1,2,7,3]"));
  images(ROW(interpolate, "F.interpolate(a, 6, mode='nearest-exact')",
             interpolate(a, {.size = 6, .mode = InterpolateMode::nearest_exact})));
  signals(ROW(interpolate, "F.interpolate(a, scale_factor=2.6)",
              interpolate(a, {.scale_factor = 2.6})));

  images(ROW(interpolate, "F.interpolate(a, (7, 9), mode='bilinear')",
             interpolate(a, {.size = {7, 9}, .mode = InterpolateMode::bilinear}))
             .on(floats, "[2,3,2,3]")
             .on("[9,17,20,21]"));
  images(ROW(interpolate, "F.interpolate(a, scale_factor=(2.5, 0.7), mode='bilinear')",
             interpolate(a, {.scale_factor = {2.5, 0.7}, .mode = InterpolateMode::bilinear})));
  images(ROW(
      interpolate, "F.interpolate(a, (8, 1), mode='bilinear', align_corners=True)",
      interpolate(a, {.size = {8, 1}, .mode = InterpolateMode::bilinear, .align_corners = true})));
  signals(ROW(interpolate, "F.interpolate(a, 8, mode='linear')",
              interpolate(a, {.size = 8, .mode = InterpolateMode::linear})));
  signals(ROW(
      interpolate, "F.interpolate(a, scale_factor=3, mode='linear', align_corners=True)",
      interpolate(a, {.scale_factor = 3, .mode = InterpolateMode::linear, .align_corners = true})));
}

}  // namespace
}  // namespace weft::test
