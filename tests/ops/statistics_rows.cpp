#include <cmath>

#include "harness/row.h"

namespace weft::test {
namespace {

/// For dimension 1: innermost, outermost and in between; short and long.
void along(Row& row) {
  row.slack(4).on({int64, float32, float64}, "[3,37]; [1,5,19]");
  row.on("[0,3]; [3,1]; [2,3,4,5]; [2,20011]; [3,70,301]; [9,10]:with=nan");
}

/// PyTorch rounds a half gradient several times, so these rows give it float32 to work in.
void halves(Row& row) { row.on({float16, bfloat16}, "[3,37]; [1,3000,3]:200..300"); }

void orders(Row& row) {
  row.slack(4).on(wide_floats, "[3,37]:0.2..2; [1,5,19]:-2..-0.2").on({int64}, "[2,3]");
  row.on("[0,3]; [3,1]; [2,9001]; [19,2]:whole; [3,4]:0..1:whole");
}

WEFT_ROWS(statistics) {
  along(ROW(var, "a.var(1)", var(a, 1)).on("[3,0]; [3,37]:whole"));
  along(ROW(stddev, "a.std(1)", stddev(a, 1)).on("[3,0]; [19,2]:whole"));
  ROW(var, "a.var(), a.std()", {var(a), stddev(a)}).slack(4).on("[]; [0]; [2,3,4]; [70001]");
  ROW(var, "a.var((0, 2), correction=0, keepdim=True), a.std((0, 2), correction=2.5)",
      {var(a, {0, 2}, {.correction = 0, .keepdim = true}), stddev(a, {0, 2}, {.correction = 2.5})})
      .slack(4)
      .on("[2,3,4]; [40,6,577]");
  ROW(var, "a.var(0, correction=0)", var(a, 0, {.correction = 0})).on("[]; [1,3]");
  ROW(var, "a.detach().var(correction=5)", var(a->detach(), {.correction = 5})).on("[3]");
  ROW(var, "x = a.double(); x.var(1).float(), x.std(1).float()", {var(a, 1), stddev(a, 1)})
      .slack(4)
      .on("[3,1001]:1000000..1000001:whole:with=1000000.125; [1,1001,3]:30000..30004:whole");
  halves(ROW(var, "a.float().var(1).to(a.dtype)", var(a, 1)));
  halves(ROW(stddev, "a.float().std(1).to(a.dtype)", stddev(a, 1)));

  along(ROW(norm, "torch.linalg.vector_norm(a, 2, 1)", norm(a, 1)).on("[3,0]; [19,2]:whole"));
  ROW(norm, "torch.linalg.vector_norm(a)", norm(a)).slack(4).on("[]; [0]; [2,3,4]; [37]:with=inf");
  orders(ROW(norm, "torch.linalg.vector_norm(a, 1, 1)", norm(a, 1, {.p = 1})).on("[3,0]"));
  orders(ROW(norm, "torch.linalg.vector_norm(a, 3, 1)", norm(a, 1, {.p = 3})).on("[3,0]"));
  orders(ROW(norm, "torch.linalg.vector_norm(a, 0.5, 1)", norm(a, 1, {.p = 0.5})));
  orders(ROW(norm, "torch.linalg.vector_norm(a, -1.5, 1)", norm(a, 1, {.p = -1.5})));
  orders(ROW(norm, "torch.linalg.vector_norm(a, inf, 1)", norm(a, 1, {.p = INFINITY})));
  orders(ROW(norm, "torch.linalg.vector_norm(a, -inf, 1)", norm(a, 1, {.p = -INFINITY})));
  ROW(norm, "torch.linalg.vector_norm(a, 0, 1)", norm(a, 1, {.p = 0}))
      .on(floats, "[3,0]; [3,37]:whole:with=nan,-0");
  ROW(norm, "torch.linalg.vector_norm(a, 2, (0, 2), True, dtype=f64)",
      norm(a, {0, 2}, {.keepdim = true, .dtype = float64}))
      .on(floats, "[2,3,4]");
  halves(ROW(norm, "a.float().norm(2, 1).to(a.dtype)", norm(a, 1)));
  halves(ROW(norm, "a.float().norm(3, 1).to(a.dtype)", norm(a, 1, {.p = 3})));

  ROW(normalize, "F.normalize(a)", normalize(a))
      .slack(4)
      .on({int64, float32, float64}, "[3,37]; [2,5,19]")
      .on("[0,3]; [3,0]; [3,70,301]; [2,3]:0..1:whole");
  ROW(normalize, "F.normalize(a, 1, (0, -1), 4)", normalize(a, {0, -1}, {.p = 1, .eps = 4}))
      .on("[2,9,2]");
  ROW(normalize, "F.normalize(a.detach(), dim=0)", normalize(a->detach(), 0))
      .on(floats, "[]; [37]");

  ROW(logsumexp, "a.logsumexp(1)", logsumexp(a, 1))
      .slack(4)
      .on({bool_, int8, int64, float32, float64}, "[3,37]; [1,5,19]")
      .on("[0,3]; [3,0]; [3,1]; [2,20011]; [3,70,301]")
      .on("[9,10]:with=nan; [9,10]:with=inf; [64,1]:with=-inf; [9,10]:with=-inf");
  ROW(logsumexp, "a.logsumexp((0, 2), True), a.flatten().logsumexp(0)",
      {logsumexp(a, {0, 2}, {.keepdim = true}), logsumexp(a)})
      .on("[2,3,4]");
  ROW(logsumexp, "a.double().logsumexp(-1).float()", logsumexp(a, -1)).on("[]; [9,10]:-300..300");
  halves(ROW(logsumexp, "a.float().logsumexp(1).to(a.dtype)", logsumexp(a, 1)));
}

}  // namespace
}  // namespace weft::test
