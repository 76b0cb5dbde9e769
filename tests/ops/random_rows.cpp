#include <random>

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
  WRITE(exponential_, "x.exponential_(2)", x.exponential_(2)).is(Row::random).on(floats, "[3,4,5]");

  ROW(rand_like, "torch.rand_like(a)", rand_like(a, {.low = -1}))
      .is(Row::random)
      .on(floats, "[3,4,5]; []");
  ROW(randn_like, "torch.randn_like(a, dtype=f64)", randn_like(a, {.dtype = float64, .std = 2}))
      .is(Row::random)
      .on("[3,4,5]; [0]");
  ROW(rand_from, "torch.rand(2, 3)",
      rand_from({2, 3}, std::gamma_distribution<float>(), std::minstd_rand(1)))
      .is(Row::random)
      .on();
  ROW(bernoulli, "torch.bernoulli(a.detach())", bernoulli(a))
      .is(Row::random)
      .on(floats, "[3,37]:0..1")
      .on("[]:0..1; [0]; [70001]:0..1; [3]:i64");
  ROW(multinomial, "a.multinomial(3), a.multinomial(50, True)",
      {multinomial(a, 3), multinomial(a, 50, {.replacement = true})})
      .is(Row::random)
      .on(floats, "[5]:0.1..2")
      .on("[4,37]:0.1..2; [300,301]:0.1..2");
}

}  // namespace
}  // namespace weft::test
