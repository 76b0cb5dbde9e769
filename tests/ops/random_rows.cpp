#include "harness/row.h"

namespace weft::test {
namespace {

WEFT_ROWS(random) {
  ROW(rand, "torch.rand(a.shape, dtype=a.dtype)", rand(a->shape(), {.dtype = a->dtype()}))
      .is(Row::random)
      .on(every_dtype, "[37]")
      .on("[]; [0]; [70001]");
  ROW(randn, "torch.randn(a.shape, dtype=a.dtype)", randn(a->shape(), {.dtype = a->dtype()}))
      .is(Row::random)
      .on(every_dtype, "[37]")
      .on("[]; [0]; [70001]");
  ROW(randint, "torch.randint(9, a.shape)", randint(9, a->shape()))
      .is(Row::random)
      .on("[]; [0]; [70001]");
  ROW(randint, "torch.randint(-3, 9, (5,), dtype=i8)", randint(-3, 9, 5, {.dtype = int8}))
      .is(Row::random)
      .on();
  ROW(randperm, "torch.randperm(len(a))", randperm(a->size(0)))
      .is(Row::random)
      .on("[0]; [37]; [20001]");
  WRITE(uniform_, "x.uniform_(-1, 3)", x.uniform_(-1, 3)).is(Row::random).on(floats, "[3,4,5]");
  WRITE(normal_, "x.normal_(1, 2)", x.normal_(1, 2)).is(Row::random).on(floats, "[3,4,5]");
}

}  // namespace
}  // namespace weft::test
