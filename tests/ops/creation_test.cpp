// What PyTorch cannot answer for the creation, random and product ops.

#include <array>
#include <random>
#include <span>

#include "support/expect.h"

namespace weft::test {
namespace {

TEST(Creation, AMovedVectorIsAdopted) {
  std::vector<double> values{1, 2, 3, 4};
  const double* const address = values.data();
  const Tensor x = tensor(std::move(values), {2, 2});
  EXPECT_EQ(x.data<double>(), address);
  EXPECT_IDENTICAL(x, tensor({{1, 2}, {3, 4}}, {.dtype = float64}));
  EXPECT_FAILS(tensor(std::vector<float>(3), {2, 2}), ShapeError, "4 values", "got 3");
}

TEST(Creation, AListWithoutAShapeIsOneDimension) {
  std::vector<float> values{1, 2, 3};
  const std::array<float, 3> fixed{1, 2, 3};
  const Tensor wanted = tensor({1.0, 2.0, 3.0});
  EXPECT_IDENTICAL(tensor(values), wanted);
  EXPECT_IDENTICAL(tensor(std::span(values)), wanted);
  EXPECT_IDENTICAL(tensor(fixed), wanted);
  EXPECT_IDENTICAL(tensor(fixed, {3, 1}), wanted.unsqueeze(1));
  EXPECT_IDENTICAL(tensor(values, {.dtype = int64}), tensor({1, 2, 3}));
  EXPECT_TRUE(tensor(values, {.requires_grad = true}).requires_grad());
  EXPECT_IDENTICAL(tensor(std::vector{true, false}), tensor({true, false}));
  EXPECT_EQ(tensor(std::vector<int>()).shape(), Shape(0));
  const float* const address = values.data();
  EXPECT_EQ(tensor(std::move(values)).data<float>(), address);
}

template <class Size>
concept DrawsWithOptions = requires(Size size) { randint(7, size, {.dtype = int32}); };
static_assert(DrawsWithOptions<Shape> && !DrawsWithOptions<int>);

TEST(Creation, BracesInRandintAreAShape) {
  EXPECT_EQ(randint(2, {5}, {}).shape(), Shape(5));
  EXPECT_IDENTICAL(randint(4, 5, {}), tensor(4));
  EXPECT_IDENTICAL(randint(4, size_t{5}, {2}, {}), tensor({4, 4}));
}

TEST(Creation, AnExponentialDrawIsNeverZero) {
  Generator uniform(283);
  Generator exponential = uniform;
  ASSERT_EQ(amin(rand(1 << 16, {.generator = &uniform})).item(), 0);
  EXPECT_GT(amin(empty(1 << 16).exponential_(1, {.generator = &exponential})).item(), 0);
  EXPECT_GT(amin(empty(1 << 16, {.dtype = float16}).exponential_(1e4)).item(), 0);
}

TEST(Creation, GenerateCallsInRowMajorOrder) {
  int calls = 0;
  const Tensor x = generate({2, 1, 2}, [&](auto... /*position*/) { return calls++; },
                            {.dtype = float32, .requires_grad = true});
  EXPECT_IDENTICAL(x, tensor({{{0.0, 1.0}}, {{2.0, 3.0}}}));
  EXPECT_TRUE(x.requires_grad());
  EXPECT_FAILS(generate({2, 2}, [](int64_t i) { return i; }), ShapeError, "2 indices");
}

TEST(Creation, GenerateTakesNoMemoryOnMeta) {
  const Tensor x = generate({1 << 20, 1 << 20}, [](int64_t i, int64_t j) { return i + j; },
                            {.device = Device::meta()});
  EXPECT_EQ(x.numel(), int64_t{1} << 40);
  EXPECT_EQ(x.dtype(), int64);
}

TEST(Creation, PatternsTakeADtypeADeviceAndAGradient) {
  const DiagOptions options{.dtype = float64, .device = Device::cuda(), .requires_grad = true};
  const Tensor square = tensor({{1, 2}, {3, 4}});
  const Tensor grid =
      meshgrid({arange(2), arange(2)},
               {.dtype = float64, .device = Device::cuda(), .requires_grad = true})[0];
  const std::array results{diag(square[0], options), tril(square, options), triu(square, options),
                           grid};
  const Tensor wanted = tensor(
      {{{1, 0}, {0, 2}}, {{1, 0}, {3, 4}}, {{1, 2}, {0, 4}}, {{0, 0}, {1, 1}}}, {.dtype = float64});
  for (size_t i = 0; i < results.size(); ++i) {
    EXPECT_IDENTICAL(results[i], wanted[i]);
    EXPECT_EQ(results[i].device(), Device::cuda());
    EXPECT_TRUE(results[i].requires_grad() && results[i].is_leaf());
  }
}

TEST(Creation, ArangeRefusesFractionsInAnIntegerDtype) {
  EXPECT_FAILS(arange(0, 2, 0.5, {.dtype = int64}), DTypeError, "0.5", "int64");
}

// Each bound is five standard errors or more.
constexpr int64_t draws = 100'000;

TEST(Creation, Uint8WrapsANegativeIntegerButRefusesANegativeReal) {
  EXPECT_EQ(full(1, -2, {.dtype = uint8}).item<int>(), 254);
  EXPECT_FAILS(full(1, -2.5, {.dtype = uint8}), DTypeError, "full", "does not fit in uint8");
  EXPECT_FAILS(tensor(-2.0, {.dtype = uint8}), DTypeError, "tensor", "does not fit in uint8");
  EXPECT_FAILS(zeros(1, {.dtype = uint8}).set(0, -0.5), DTypeError, "does not fit in uint8");
}

TEST(Creation, ALogspaceOfOneIntegerKeepsItsFraction) {
  EXPECT_EQ(logspace(1.75, 2, 1, {.dtype = int64}).item<int>(), 56);
}

TEST(Draws, FollowTheirParameters) {
  manual_seed(1);
  const Tensor uniform = rand(draws, {.low = 2, .high = 4});
  EXPECT_GE(amin(uniform).item<float>(), 2);
  EXPECT_LT(amax(uniform).item<float>(), 4);
  EXPECT_NEAR(mean(uniform).item<float>(), 3, 0.01);

  const Tensor normal = randn(draws, {.mean = -1, .std = 3});
  EXPECT_NEAR(mean(normal).item<float>(), -1, 0.05);
  EXPECT_NEAR(stddev(normal).item<float>(), 3, 0.04);

  const Tensor waits = empty(draws).exponential_(4);
  EXPECT_NEAR(mean(waits).item<float>(), 0.25, 0.004);
  EXPECT_NEAR(stddev(waits).item<float>(), 0.25, 0.006);

  EXPECT_CLOSE(mean(bernoulli(tensor({0.0, 0.3, 1.0}).expand({draws, 3})), 0),
               tensor({0.0, 0.3, 1.0}), Tolerance{.relative = 0.025});
}

TEST(Draws, MultinomialFollowsItsWeights) {
  manual_seed(2);
  const Tensor weights = tensor({1.0, 0.0, 3.0, 4.0});
  const auto shares = [](const Tensor& picks) {
    return mean(one_hot(picks, 4, {.dtype = float32}), 0);
  };
  const Tolerance within{.relative = 0.045};
  EXPECT_CLOSE(shares(multinomial(weights, draws, {.replacement = true})), weights / 8, within);

  // The second of two draws is i with probability sum over j != i of w[j] / 8 * w[i] / (8 - w[j]).
  const Tensor pairs = multinomial(weights.expand({draws, 4}), 2);
  const Tensor first = pairs[{Slice(), 0}];
  const Tensor second = pairs[{Slice(), 1}];
  EXPECT_FALSE(any(first == second).item<bool>());
  EXPECT_CLOSE(shares(first), weights / 8, within);
  EXPECT_CLOSE(shares(second), tensor({0.2, 0.0, 3.0 / 7, 13.0 / 35}), within);
}

TEST(Draws, CheckTheirProbabilities) {
  EXPECT_FAILS(bernoulli(tensor({0.5, 1.5})), Error, "1.5", "from 0 to 1");
  EXPECT_FAILS(multinomial(tensor({1.0, -1.0}), 1), Error, "-1", "softmax");
  EXPECT_FAILS(multinomial(tensor({1.0, 0.0}), 2), Error, "1 positive weights");
}

TEST(Draws, ComeFromAnyStandardDistribution) {
  std::mt19937 ours(5);
  std::mt19937 theirs(5);
  std::poisson_distribution<int> counts(3);
  const Tensor x = rand_from({2, 2}, std::poisson_distribution<int>(3), ours);
  EXPECT_EQ(x.dtype(), int32);
  for (const int value : x.span<int>()) EXPECT_EQ(value, counts(theirs));
  EXPECT_EQ(ours, theirs);
}

TEST(Generator, ResumesFromItsState) {
  Generator first(3);
  static_cast<void>(rand(5, {.generator = &first}));
  Generator second(99);
  second.set_state(first.get_state());
  EXPECT_IDENTICAL(randn(9, {.generator = &first}), randn(9, {.generator = &second}));
  EXPECT_FAILS(second.set_state(ones(2)), Error, "int64 [2]");

  const Tensor state = default_generator().get_state();
  const Tensor drawn = rand(4);
  default_generator().set_state(state);
  EXPECT_IDENTICAL(rand(4), drawn);
}

TEST(Generator, FoldsInToSeparateRepeatableStreams) {
  const Generator parent(3);
  const auto draw = [](Generator generator) {
    return rand(4, {.generator = &generator}).to_vector<float>();
  };
  EXPECT_EQ(draw(parent.fold_in(1)), draw(parent.fold_in(1)));
  EXPECT_NE(draw(parent.fold_in(1)), draw(parent.fold_in(2)));
  EXPECT_NE(draw(parent.fold_in(0)), draw(parent));
  EXPECT_NE(draw(parent.fold_in(1).fold_in(2)), draw(parent.fold_in(2).fold_in(1)));
  EXPECT_NE(draw(parent.fold_in(1)), draw(Generator(4).fold_in(1)));
}

TEST(Products, MistakesNameTheirCause) {
  EXPECT_FAILS(dot(ones(2), ones(3)), ShapeError, "dot", "[2]", "[3]");
  EXPECT_FAILS(cross(ones(2), ones(2)), ShapeError, "cross", "size 3");
  EXPECT_FAILS(cdist(ones({2, 3}), ones({2, 4})), ShapeError, "cdist", "[2, 3]", "[2, 4]");
  EXPECT_FAILS(einsum("ij,jk", ones({2, 3}), ones({4, 5})), ShapeError, "'j'", "3 and 4");
  EXPECT_FAILS(einsum("ij->k", ones({2, 3})), Error, "'k'", "no operand");
  EXPECT_FAILS(einsum("i1", ones({2, 3})), Error, "cannot read");
  EXPECT_FAILS(einsum("i,i", ones(2)), Error, "2 operands", "got 1");
}

}  // namespace
}  // namespace weft::test
