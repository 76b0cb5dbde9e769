#include "harness/row.h"

namespace weft::test {
namespace {

void binary(Row& row) {
  row.on({int8, int64, float16, float32, float64}, "[3,37] [3,37]");
  row.on(
      "[] []; [0,3] [3]; [2,3,4] [3,1]; [5] [5]:f64; [5]:f16 [5]; [5]:i32 [5]; [301,233]:0..2 "
      "[233]");
}

WEFT_ROWS(write) {
  binary(WRITE(copy_, "x.copy_(b)", x.copy_(b)));
  binary(WRITE(add_, "x.add_(b)", x.add_(b)));
  binary(WRITE(sub_, "x.sub_(b, alpha=2)", x.sub_(b, {.alpha = 2})));
  binary(WRITE(mul_, "x.mul_(b)", x.mul_(b)));
  binary(WRITE(div_, "x.div_(b)", x.div_(b)));
  WRITE(lerp_, "x.lerp_(b, 0.25)", x.lerp_(b, 0.25))
      .on(floats, "[3,37] [3,37]")
      .on("[] []; [0,3] [3]; [301,233] [233]");
  WRITE(lerp_, "x[1].lerp_(b, c)", x[1].lerp_(b, Tensor(c))).on("[3,4] [4] [4]:0..1");
  WRITE(clamp_, "x.clamp_(-1, 1)", x.clamp_(-1, 1))
      .on({int8, int64, float16, float32, float64}, "[3,37]")
      .on("[]; [0]; [37]:with=nan; [301,233]");
  WRITE(clamp_, "x[1].clamp_(min=0.5)", x[1].clamp_(0.5)).on({int32, float32}, "[3,4]");
  WRITE(clamp_, "x.clamp_(max=b)", x.clamp_({}, Tensor(b))).on("[3,4] [4]");
  WRITE(clamp_, "x.clamp_(b, c)", x.clamp_(Tensor(b), Tensor(c))).on("[3,4] [4]:-2..0 [3,1]:0..2");
  WRITE(fill_, "x.fill_(3)", x.fill_(3)).on(every_dtype, "[3,37]").on("[]; [0]; [301,233]");
  WRITE(zero_, "x[1:].zero_()", x[Slice(1)].zero_()).on("[3,4]:with=nan");
  WRITE(operator+=, "x += b", x += b).on("[5] [5]");
  WRITE(operator-=, "x -= 2", x -= 2).on("[5]");
  WRITE(operator*=, "x[1] *= b", x[1] *= b).on("[3,4] [4]");
  WRITE(operator/=, "x[::2] /= b", x[Slice({}, {}, 2)] /= b).on("[5] [3]");
  WRITE(set, "x[1, 0:3] = b", x.set({1, Slice(0, 3)}, b)).on("[3,4] [3]; [3,4,2] []; [3,4] [1,3]");
  WRITE(set, "x[:, -1] = 7", x.set({Slice(), -1}, 7)).on({int16, float32}, "[3,4]");

  // Writes through views of views, and from the destination's own memory.
  WRITE(mul_, "x.transpose(0, 1)[2, 1:].mul_(b)", x.transpose(0, 1)[{2, Slice(1)}].mul_(b))
      .on("[3,4] [2]");
  WRITE(mul_, "x.mul_(x.clone())", x.mul_(x)).on("[3,4]");
  WRITE(add_, "x.add_(x.t().clone())", x.add_(x.transpose(0, 1))).on("[9,9]");
  WRITE(copy_, "x[:, 1:].copy_(x[:, :-1].clone())",
        x[{Slice(), Slice(1)}].copy_(x[{Slice(), Slice({}, -1)}]))
      .on("[2,37]");
}

}  // namespace
}  // namespace weft::test
