// Easy slips that must not give garbage.

#include <climits>
#include <cmath>

#include "support/expect.h"

namespace weft::test {
namespace {

template <class Handle>
concept HasSpan = requires { std::declval<Handle>().template span<float>(); };
static_assert(HasSpan<Tensor&> && HasSpan<const Tensor&> && !HasSpan<Tensor>);

template <class Second>
concept RandintTakes = requires(Second second) { randint(1, second); };
static_assert(RandintTakes<Shape> && !RandintTakes<int>);

TEST(Misuse, HalfElementsDoPlainArithmetic) {
  EXPECT_EQ(Float16(1.5F) + Float16(2), 3.5F);
  EXPECT_TRUE(BFloat16(1) < BFloat16(2));
}

TEST(Misuse, ANegativePositionInAShapeCountsFromTheEnd) { EXPECT_EQ(zeros({2, 3}).shape()[-1], 3); }

TEST(Misuse, NumbersDoNotWrap) {
  EXPECT_IDENTICAL(ones(1, {.dtype = float64}) * UINT64_MAX, tensor({0x1p64}, {.dtype = float64}));
  EXPECT_FAILS(tensor(3'000'000'000).item<int>(), DTypeError, "3000000000", "wider");
  EXPECT_FAILS(tensor(-1).item<size_t>(), DTypeError, "-1");
  EXPECT_FAILS(tensor(NAN).item<int64_t>(), DTypeError, "nan");
  EXPECT_FAILS(where(tensor(true), zeros(1, {.dtype = uint8}), 300), DTypeError, "300", "uint8");
  EXPECT_EQ(tensor(-2.75).item<int>(), -2);
  EXPECT_EQ(tensor(INT64_MAX).item<int64_t>(), INT64_MAX);
}

TEST(Misuse, AFlattenedTemporaryMayBeWritten) {
  const Tensor y = arange(4).view({2, 2}).transpose(0, 1).flatten().mul_(2);
  EXPECT_IDENTICAL(y, tensor({0, 4, 2, 6}));
}

TEST(Misuse, ATrackedWriteToAGradientLeaksNothing) {
  const int64_t before = memory_stats().allocated_bytes;
  {
    const Tensor weight = full(4, 2.0, {.requires_grad = true});
    sum(weight * weight).backward();
    weight.grad() += 0.5 * weight;
    EXPECT_IDENTICAL(weight.grad(), full(4, 5.0));
  }
  EXPECT_EQ(memory_stats().allocated_bytes, before);
}

TEST(Misuse, AnExpandedGradientCanBeSetAndAddedTo) {
  const Tensor x = zeros(2, {.requires_grad = true});
  x.set_grad(ones(1).expand(2));
  sum(x * tensor({1.0, 2.0})).backward();
  EXPECT_IDENTICAL(x.grad(), tensor({2.0, 3.0}));
}

}  // namespace
}  // namespace weft::test
