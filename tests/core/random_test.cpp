#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>
#include <thread>

#include "core/philox.h"
#include "support/expect.h"

namespace weft::test {
namespace {

using Words = std::array<uint32_t, 4>;

Words words_of(RandomStream stream, uint64_t block) {
  const auto [a, b, c, d] = philox(stream, block);
  return {a, b, c, d};
}

/// The mean of the values' `power`th powers.
double moment(const Tensor& x, int power) {
  double total = 0;
  for (const double value : x.to_vector<double>()) total += std::pow(value, power);
  return total / static_cast<double>(x.numel());
}

// The known-answer vectors that Random123 publishes for philox4x32 with 10 rounds.
TEST(Random, PhiloxGivesTheKnownAnswers) {
  EXPECT_EQ(words_of({0, 0}, 0), (Words{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}));
  EXPECT_EQ(words_of({UINT64_MAX, UINT64_MAX}, UINT64_MAX),
            (Words{0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}));
  EXPECT_EQ(words_of({0x299f31d0'a4093822, 0x03707344'13198a2e}, 0x85a308d3'243f6a88),
            (Words{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}));
}

TEST(Random, EachElementComesFromItsWordOfTheDraw) {
  Generator generator(7);
  for (uint64_t draw = 0; draw < 2; ++draw) {
    const std::vector<float> values = rand(131, {.generator = &generator}).to_vector<float>();
    for (size_t i = 0; i < values.size(); ++i) {
      EXPECT_NEAR(values[i], words_of({7, draw}, i / 4)[i % 4] * 0x1p-32, 0x1p-23) << i;
    }
  }
}

TEST(Random, ValuesFollowTheLogicalIndex) {
  manual_seed(3);
  const Tensor whole = randn(60);
  manual_seed(3);
  EXPECT_IDENTICAL(randn(7), whole[Slice(0, 7)]);
  manual_seed(3);
  EXPECT_IDENTICAL(empty({12, 5}).transpose(0, 1).normal_(), whole.view({5, 12}));
}

TEST(Random, AGeneratorIsIndependentAndItsCopyRepeatsIt) {
  manual_seed(5);
  const Tensor first = rand(9);
  manual_seed(5);
  Generator generator(5);
  EXPECT_IDENTICAL(rand(9, {.generator = &generator}), first);
  EXPECT_IDENTICAL(rand(9), first);

  Generator copy = generator;
  const Tensor second = rand(9, {.generator = &generator});
  EXPECT_FALSE(close(second, first));
  EXPECT_FAILS(randint(3, 3, 9, {.generator = &copy}), Error, "randint", "[3, 3)");
  EXPECT_IDENTICAL(rand(9, {.generator = &copy}), second);
}

TEST(Random, ThreadsNeverShareADraw) {
  Generator generator(1);
  std::array<std::set<double>, 3> drawn;
  std::vector<std::jthread> threads;
  threads.reserve(drawn.size());
  for (std::set<double>& mine : drawn) {
    threads.emplace_back([&generator, &mine] {
      for (int i = 0; i < 300; ++i) {
        mine.insert(rand({}, {.generator = &generator, .dtype = float64}).item<double>());
      }
    });
  }
  threads.clear();
  drawn[0].merge(drawn[1]);
  drawn[0].merge(drawn[2]);
  EXPECT_EQ(drawn[0].size(), 900U);
}

// Each limit is about five standard errors.
TEST(Random, MomentsMatchTheDistributions) {
  manual_seed(0);
  for (const DType dtype : {float16, float32, float64}) {
    const Tensor uniform = rand(100'000, {.dtype = dtype});
    EXPECT_NEAR(moment(uniform, 1), 1.0 / 2, 0.005);
    EXPECT_NEAR(moment(uniform, 2), 1.0 / 3, 0.005);

    const Tensor normal = randn(100'000, {.dtype = dtype});
    EXPECT_NEAR(moment(normal, 1), 0, 0.016);
    EXPECT_NEAR(moment(normal, 2), 1, 0.023);
    EXPECT_NEAR(moment(normal, 4), 3, 0.16);
    EXPECT_NEAR(moment(normal[Slice(1)] * normal[Slice({}, -1)], 1), 0, 0.016);
  }
  EXPECT_NEAR(moment(empty(100'000).uniform_(-1, 5), 1), 2, 0.03);
  EXPECT_NEAR(moment(empty(100'000).normal_(10, 3) - 10, 2), 9, 0.2);
}

TEST(Random, UniformDrawsNeverRoundUpToTheirBound) {
  manual_seed(0);
  for (const DType dtype : {float16, bfloat16, float32, float64}) {
    const Tensor unit = rand(100'000, {.dtype = dtype});
    EXPECT_GE(amin(unit).item<double>(), 0);
    EXPECT_LT(amax(unit).item<double>(), 1);
    unit.uniform_(64, 65);
    EXPECT_GE(amin(unit).item<double>(), 64);
    EXPECT_LT(amax(unit).item<double>(), 65);
  }
}

TEST(Random, IntegersAreEvenOverTheirRange) {
  manual_seed(0);
  std::map<int, int> counts;
  for (const int value : randint(-2, 3, 50'000).to_vector<int>()) ++counts[value];
  for (int value = -2; value < 3; ++value) EXPECT_NEAR(counts[value], 10'000, 450);
  EXPECT_EQ(counts.size(), 5U);
  EXPECT_NEAR(moment(randint(INT64_MIN, INT64_MAX, 50'000) < 0, 1), 0.5, 0.012);
}

TEST(Random, EveryPermutationIsAsLikely) {
  manual_seed(0);
  std::map<std::vector<int>, int> counts;
  for (int i = 0; i < 6000; ++i) ++counts[randperm(3).to_vector<int>()];
  EXPECT_EQ(counts.size(), 6U);
  for (const auto& [order, count] : counts) EXPECT_NEAR(count, 1000, 150);

  std::vector<int64_t> indices = randperm(20'001).to_vector<int64_t>();
  std::ranges::sort(indices);
  EXPECT_IDENTICAL(tensor(indices, indices.size()), arange(20'001));
}

}  // namespace
}  // namespace weft::test
