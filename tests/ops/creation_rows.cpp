#include "harness/row.h"

namespace weft::test {
namespace {

WEFT_ROWS(creation) {
  ROW(tensor, "torch.tensor(2.5), torch.tensor(True)", {tensor(2.5), tensor(true)}).on();
  ROW(tensor, "torch.tensor([[1], [2]])", tensor({{1}, {2}})).on();
  ROW(tensor, "torch.tensor([[1, 2.5], [3, 4]])", tensor({{1, 2.5}, {3, 4}})).on();
  ROW(tensor, "torch.tensor([1, 2], dtype=a.dtype)", tensor({1, 2}, {.dtype = a->dtype()}))
      .on(every_dtype, "[]");
  ROW(tensor, "torch.tensor([[1], [2]], dtype=i16)", tensor(std::vector<int16_t>{1, 2}, {2, 1}))
      .on();

  ROW(empty, "torch.zeros(2, 3)", zeros_like(empty({2, 3}))).on();
  ROW(zeros, "torch.zeros(2, 3), torch.zeros(()), torch.zeros(0)",
      {zeros({2, 3}), zeros({}), zeros(0)})
      .on();
  ROW(ones, "torch.ones(3, 37, dtype=a.dtype)", ones({3, 37}, {.dtype = a->dtype()}))
      .on(every_dtype, "[]");
  ROW(full, "torch.full((2,), 7), torch.full((2,), True)", {full(2, 7), full(2, true)}).on();
  ROW(full, "torch.full((301, 999), -0.0)", full({301, 999}, -0.0)).on();
  ROW(full, "torch.full((2,), 2**62 + 1)", full(2, (int64_t{1} << 62) + 1)).on();

  ROW(empty_like, "torch.zeros_like(a)", zeros_like(empty_like(a))).on("[2,3]");
  ROW(zeros_like, "torch.zeros_like(a)", zeros_like(a)).on({bool_, float16}, "[2,3]; []; [0]");
  ROW(ones_like, "torch.ones_like(a, dtype=i8)", ones_like(a, {.dtype = int8})).on("[2,3,4,5]");
  ROW(full_like, "torch.full_like(a, 2.5)", full_like(a, 2.5)).on(every_dtype, "[2]");

  ROW(arange, "torch.arange(5), torch.arange(0), torch.arange(2.5)",
      {arange(5), arange(0), arange(2.5)})
      .on();
  ROW(arange, "torch.arange(-3, 70001)", arange(-3, 70001)).on();
  ROW(arange, "torch.arange(10, -3, -4), torch.arange(0, 1, 0.1)",
      {arange(10, -3, -4), arange(0, 1, 0.1)})
      .on();
  ROW(arange, "torch.arange(2**60, 2**60 + 3)", arange(int64_t{1} << 60, (int64_t{1} << 60) + 3))
      .on();
  ROW(arange, "torch.arange(1, 99, 3, dtype=a.dtype)", arange(1, 99, 3, {.dtype = a->dtype()}))
      .on(every_dtype, "[]");
}

}  // namespace
}  // namespace weft::test
