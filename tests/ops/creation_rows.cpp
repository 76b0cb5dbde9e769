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

  ROW(linspace, "torch.linspace(-3, 9, 7, dtype=a.dtype)",
      linspace(-3, 9, 7, {.dtype = a->dtype()}))
      .on(floats, "[]")
      .on({int32}, "[]");
  ROW(linspace, "torch.linspace(2, 5, 1), torch.linspace(2, 5, 0), torch.linspace(1, 3, 70001)",
      {linspace(2, 5, 1), linspace(2, 5, 0), linspace(1, 3, 70001)})
      .on();
  ROW(linspace, "torch.linspace(1, 2, 5)[:-1]", linspace(1, 2, 4, {.endpoint = false})).on();
  ROW(logspace, "torch.logspace(-2, 3, 6), torch.logspace(0, 4, 9, 2, dtype=f64)",
      {logspace(-2, 3, 6), logspace(0, 4, 9, {.base = 2, .dtype = float64})})
      .on();
  ROW(generate, "torch.arange(3)[:, None] * 10 + torch.arange(4)",
      generate({3, 4}, [](int64_t i, int64_t j) { return 10 * i + j; }))
      .on();

  ROW(eye, "torch.eye(2, 5, dtype=a.dtype), torch.eye(3), torch.eye(0)",
      {eye(2, 5, {.dtype = a->dtype()}), eye(3), eye(0)})
      .on({bool_, int16, float64}, "[]");
  ROW(diag, "a.diag(), a.diag(-2)", {diag(a), diag(a, -2)})
      .on({int32, float32}, "[3]; [4,3]")
      .on("[0]; [2,5]");
  ROW(tril, "a.tril(), a.tril(-1)", {tril(a), tril(a, -1)})
      .on(every_dtype, "[3,4]")
      .on("[2,5,3]:with=nan; [0,3]; [301,299]");
  ROW(triu, "a.triu(), a.triu(2)", {triu(a), triu(a, 2)}).on("[3,4]; [2,5,3]:with=inf; [3,0]");
  ROW(meshgrid, "torch.meshgrid(a, b, c, indexing='ij')", meshgrid({a, b, c})).on("[2] [3] []");
  ROW(meshgrid, "torch.meshgrid(a, b, c, indexing='xy')",
      meshgrid({a, b, c}, {.indexing = GridIndexing::xy}))
      .on("[2] [3] [4]");
}

}  // namespace
}  // namespace weft::test
