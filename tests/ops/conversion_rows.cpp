#include "harness/row.h"

namespace weft::test {
namespace {

void cast(Row& row) {
  row.is(Row::elementwise)
      .on(every_dtype, "[131]:0..120")
      .on({int8, int64, float32}, "[37]:-100..100");
}

/// A real number outside an integer dtype's range has no defined cast, but an integer wraps.
void integer_cast(Row& row) {
  cast(row);
  row.on({uint8, int32, int64}, "[37]:special");
}

void real_cast(Row& row) {
  integer_cast(row);
  row.on(floats, "[131]:special");
}

WEFT_ROWS(conversion) {
  real_cast(ROW(to, "a.to(bool)", a->to(bool_)));
  integer_cast(ROW(to, "a.to(u8)", a->to(uint8)));
  integer_cast(ROW(to, "a.to(i8)", a->to(int8)));
  integer_cast(ROW(to, "a.to(i16)", a->to(int16)));
  integer_cast(ROW(to, "a.to(i32)", a->to(int32)));
  integer_cast(ROW(to, "a.to(i64)", a->to(int64)));
  real_cast(ROW(to, "a.to(f16)", a->to(float16)).on("[]; [0,2]; [301,233]"));
  real_cast(ROW(to, "a.to(bf16)", a->to(bfloat16)));
  real_cast(ROW(to, "a.to(f32)", a->to(float32)));
  real_cast(ROW(to, "a.to(f64)", a->to(float64)));
  ROW(to, "a.to(f64)", a->to(Device::cpu(), float64).to(a->device()))
      .is(Row::reads_values)
      .on("[]; [0,2]; [2,3,4]");

  ROW(clone, "a.clone()", a->clone()).on(every_dtype, "[19,37]:special").on("[]; [0,2]; [301,233]");
  ROW(contiguous, "a.contiguous()", a->contiguous())
      .on({uint8, float16, float32, float64}, "[2,17,9,8]")
      .on("[]; [301,233]");
  ROW(contiguous, "a.contiguous(memory_format=torch.channels_last)",
      a->contiguous(MemoryFormat::channels_last))
      .on("[2,3,4,5]; [2,1,4,5]; [8,17,24,24]");
  ROW(detach, "a.detach(), a.detach() * b", {a->detach(), a->detach() * b}).on("[5]:whole [5]");
  ROW(freeze, "a.detach().clone() * b", a->freeze() * b).on("[5]:whole [5]");
}

}  // namespace
}  // namespace weft::test
