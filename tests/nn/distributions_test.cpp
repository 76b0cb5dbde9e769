#include <cmath>

#include "nn/reference.h"

namespace weft::test {
namespace {

using distributions::Categorical;
using distributions::Normal;

TEST(Categorical, MatchesPyTorchOnEveryDevice) {
  for (const Device device : {Device::cpu(), Device::cuda(), Device::meta()}) {
    const Tensors x = numbered("categorical/x", device);
    const Categorical p({.logits = x[0]});
    const Categorical q(x[1]);
    expect_recorded({p.probs(), p.logits(), p.log_prob(x[2]), p.entropy(), q.probs(), q.logits(),
                     q.log_prob(x[2]), q.entropy(), kl_divergence(p, q)},
                    x, "categorical");
    EXPECT_EQ(p.sample({5, 3}).shape(), Shape(5, 3, 2));
    EXPECT_EQ(p.sample().device(), device);
  }
}

TEST(Categorical, SamplesEachRowInProportion) {
  Generator generator(1);
  const Categorical choice(tensor({{1.0, 0.0, 3.0}, {0.0, 9.0, 1.0}}));
  const Tensor classes = choice.sample(10000, {.generator = &generator});
  EXPECT_CLOSE(mean(one_hot(classes, 3, {.dtype = float32}), 0),
               tensor({{0.25, 0.0, 0.75}, {0.0, 0.9, 0.1}}), Tolerance{0.1, 0});
  EXPECT_EQ(choice.sample(0).shape(), Shape(0, 2));
  EXPECT_EQ(Categorical(ones(4)).sample().shape(), Shape{});
}

TEST(Categorical, AClassThatIsRuledOutSpoilsNothing) {
  const Tensor logits = tensor({0.0F, -INFINITY, 0.0F}, {.requires_grad = true});
  const Categorical masked({.logits = logits});
  const Categorical even(ones(3));
  EXPECT_CLOSE(masked.entropy(), tensor(std::log(2.0)));
  EXPECT_CLOSE(kl_divergence(masked, even), tensor(std::log(1.5)));
  EXPECT_IDENTICAL(kl_divergence(masked, masked), tensor(0.0));
  EXPECT_IDENTICAL(kl_divergence(even, masked), tensor(INFINITY));
  (100 * masked.entropy() + kl_divergence(masked, even)).backward();
  EXPECT_CLOSE(logits.grad(), zeros(3), Tolerance{0, 1e-4});
}

TEST(Categorical, RefusesWhatIsNoDistribution) {
  EXPECT_FAILS(Categorical({.probs = ones(2), .logits = ones(2)}), Error, "both");
  EXPECT_FAILS(Categorical(tensor({-1.0, -2.0})), Error, "probs", ".logits");
  EXPECT_FAILS(Categorical(zeros(2)), Error, "not all 0");
  EXPECT_FAILS(Categorical({.logits = full(2, -INFINITY)}), Error, "logits", "finite");
  EXPECT_FAILS(Categorical(tensor({1, 2})), DTypeError, "Categorical", "int64");
  EXPECT_FAILS(Categorical(ones({2, 0})), ShapeError, "[2, 0]");
  EXPECT_FAILS(Categorical(ones(3)).log_prob(tensor(3)), IndexError, "log_prob", "3");
  EXPECT_FAILS(kl_divergence(Categorical(ones(3)), Categorical(ones(1))), ShapeError, "3 classes");
  EXPECT_NO_THROW(Categorical({.probs = zeros(2), .validate_args = false}));
}

TEST(Normal, MatchesPyTorchOnEveryDevice) {
  for (const Device device : {Device::cpu(), Device::cuda(), Device::meta()}) {
    const Tensors x = numbered("normal/x", device);
    const Normal p(x[0], x[1]);
    expect_recorded({p.log_prob(x[2]), p.entropy(), kl_divergence(p, Normal(x[2], 2))}, x,
                    "normal");
    EXPECT_EQ(p.sample(5).shape(), Shape(5, 2, 3));
    EXPECT_EQ(p.rsample().device(), device);
  }
}

TEST(Normal, OnlyRsamplePassesGradients) {
  Generator generator(2);
  const Tensor loc = tensor({3.0, -1.0}, {.requires_grad = true});
  const Tensor scale = tensor({2.0, 0.5}, {.requires_grad = true});
  const Normal normal(loc, scale);
  EXPECT_FALSE(normal.sample().requires_grad());

  const Tensor draws = normal.rsample(20000, {.generator = &generator});
  EXPECT_CLOSE(mean(draws, 0), loc, Tolerance{0, 0.05});
  EXPECT_CLOSE(stddev(draws, 0), scale, Tolerance{0.03, 0});
  // The mean square is loc^2 + scale^2.
  sum(mean(square(draws), 0)).backward();
  EXPECT_CLOSE(loc.grad(), 2 * loc, Tolerance{0.05, 0});
  EXPECT_CLOSE(scale.grad(), 2 * scale, Tolerance{0.05, 0});
}

TEST(Normal, TakesNumbersAndRefusesBadOnes) {
  EXPECT_IDENTICAL(Normal(0, 1).scale(), tensor(1.0));
  EXPECT_IDENTICAL(Normal(zeros(2, {.dtype = float64}), 0.1).scale(),
                   full(2, 0.1, {.dtype = float64}));
  EXPECT_FAILS(Normal(0, 0), Error, "Normal", "positive");
  EXPECT_FAILS(Normal(NAN, 1), Error, "NaN");
  EXPECT_FAILS(Normal(ones(2), ones(3)), ShapeError, "Normal", "[2]", "[3]");
  EXPECT_FAILS(Normal(ones(2), 1).log_prob(ones(3)), ShapeError, "log_prob", "[3]");
}

}  // namespace
}  // namespace weft::test
