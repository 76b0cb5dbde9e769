#include <cmath>
#include <numbers>

#include "support/expect.h"

namespace weft::test {
namespace {

namespace init = nn::init;
using nn::Nonlinearity;

/// A tracked weight with a fan-in of 120 and a fan-out of 600.
Tensor weight() { return empty({100, 20, 2, 3}, {.requires_grad = true}); }

void expect_moments(const Tensor& x, double average, double deviation) {
  EXPECT_NEAR(mean(x).item<double>(), average, 0.04 * deviation);
  EXPECT_NEAR(stddev(x).item<double>(), deviation, 0.03 * deviation);
}

double reach(const Tensor& x) { return (amax(abs(x)) / stddev(x)).item<double>(); }

TEST(Init, XavierAndKaimingHaveTheirPapersDeviations) {
  manual_seed(0);
  expect_moments(init::xavier_uniform_(weight(), {.gain = 3}), 0, 3 * std::sqrt(2.0 / 720));
  expect_moments(init::xavier_normal_(weight()), 0, std::sqrt(2.0 / 720));
  expect_moments(init::kaiming_uniform_(weight(), {.a = 2}), 0, std::sqrt(2.0 / 5 / 120));
  expect_moments(init::kaiming_normal_(weight(), {.mode = init::FanMode::fan_out}), 0,
                 std::sqrt(2.0 / 600));
  expect_moments(init::kaiming_normal_(weight(), {.nonlinearity = Nonlinearity::tanh}), 0,
                 5 / std::sqrt(9.0 * 120));

  EXPECT_NEAR(reach(init::xavier_uniform_(weight())), std::numbers::sqrt3, 0.03);
  EXPECT_NEAR(reach(init::kaiming_uniform_(weight())), std::numbers::sqrt3, 0.03);
  EXPECT_GT(reach(init::xavier_normal_(weight())), 3);
  EXPECT_GT(reach(init::kaiming_normal_(weight())), 3);
}

TEST(Init, GainsArePyTorchs) {
  EXPECT_DOUBLE_EQ(init::calculate_gain(Nonlinearity::sigmoid), 1);
  EXPECT_DOUBLE_EQ(init::calculate_gain(Nonlinearity::relu), std::numbers::sqrt2);
  EXPECT_DOUBLE_EQ(init::calculate_gain(Nonlinearity::leaky_relu), 1.4141428569978354);
  EXPECT_DOUBLE_EQ(init::calculate_gain(Nonlinearity::selu), 0.75);
}

TEST(Init, PlainOnesWriteToAParameterWithoutRecording) {
  manual_seed(0);
  const Tensor w = empty({2, 3}, {.requires_grad = true});
  EXPECT_IDENTICAL(init::eye_(w), tensor({{1.0, 0.0, 0.0}, {0.0, 1.0, 0.0}}));
  init::constant_(w, 7);
  init::zeros_(w[0]);
  init::ones_(w[{1, 2}]);
  EXPECT_IDENTICAL(w, tensor({{0.0, 0.0, 0.0}, {7.0, 7.0, 1.0}}));
  EXPECT_TRUE(w.is_leaf() && w.requires_grad());
  expect_moments(init::uniform_(weight(), 2, 8), 5, std::numbers::sqrt3);
  expect_moments(init::normal_(weight(), 2, 8), 2, 8);
  expect_moments(init::normal_(weight(), {.std = 0.02}), 0, 0.02);
}

// The moments are those of the truncated normal's closed form.
TEST(Init, TruncNormalHoldsEvenInAFarTail) {
  manual_seed(0);
  const Tensor usual = init::trunc_normal_(weight());
  expect_moments(usual, 0, 0.879626);
  EXPECT_LE(amax(abs(usual)).item<double>(), 2);
  expect_moments(init::trunc_normal_(weight(), {.std = 0.02}), 0, 0.02);
  expect_moments(init::trunc_normal_(weight(), {.mean = 1, .std = 2, .a = 1, .b = INFINITY}),
                 2.595769, 1.205621);
  expect_moments(init::trunc_normal_(weight(), {.a = 10, .b = 20}), 10.098093, 0.097187);
}

TEST(Init, OrthogonalGivesOrthonormalRowsOrColumns) {
  for (const Shape& shape : {Shape{1, 1}, Shape{70, 70}, Shape{5, 3, 4}, Shape{37, 6}}) {
    const Tensor w = empty(shape, {.dtype = float64, .requires_grad = true});
    Tensor q = init::orthogonal_(w, {.gain = 2}).flatten(1);
    if (q.size(0) > q.size(1)) q = q.transpose(0, 1);
    EXPECT_CLOSE(linear(q, q), 4 * eye(q.size(0), {.dtype = float64}), Tolerance{0, 1e-13});
  }
}

// A QR that leaves its signs to chance makes the diagonal lean one way.
TEST(Init, OrthogonalFavoursNoSign) {
  manual_seed(0);
  EXPECT_NEAR(sum(diagonal(init::orthogonal_(empty({200, 200})))).item<double>(), 0, 4);
}

TEST(Init, AGeneratorGivesTheSameValuesOnEveryDevice) {
  const auto drawn = [](Device device) {
    Generator generator(5);
    const auto blank = [&] { return empty({4, 3}, {.dtype = bfloat16, .device = device}); };
    return stack({init::orthogonal_(blank(), {.generator = &generator}),
                  init::trunc_normal_(blank(), {.generator = &generator}),
                  init::kaiming_uniform_(blank(), {.generator = &generator}),
                  init::xavier_normal_(blank(), {.generator = &generator})});
  };
  EXPECT_IDENTICAL(drawn(Device::cuda()), drawn(Device::cpu()));
  EXPECT_EQ(drawn(Device::meta()).shape(), Shape(4, 4, 3));
}

TEST(Init, RefusesAnUnnamedCopy) {
  const Tensor w = ones({2, 2});
  const Tensor rows = tensor({0, 1});
  EXPECT_FAILS(nn::init::zeros_(w[rows]), Error, "unnamed copy");
  EXPECT_FAILS(nn::init::eye_(w[rows]), Error, "eye_", "unnamed copy");
  EXPECT_FAILS(nn::init::trunc_normal_(w[rows]), Error, "unnamed copy");
  EXPECT_FAILS(nn::init::xavier_uniform_(w[rows]), Error, "unnamed copy");
  EXPECT_FAILS(nn::init::kaiming_normal_(w.to(float64)), Error, "unnamed copy");
  EXPECT_FAILS(nn::init::orthogonal_(w[rows]), Error, "unnamed copy");
}

TEST(Init, RefusesWhatItCannotFill) {
  EXPECT_FAILS(init::xavier_uniform_(ones(3)), ShapeError, "xavier_uniform_", "[3]");
  EXPECT_FAILS(init::orthogonal_(ones({2, 2}, {.dtype = int32})), DTypeError, "orthogonal_");
  EXPECT_FAILS(init::eye_(ones(3)), ShapeError, "eye_", "matrix");
  EXPECT_FAILS(init::trunc_normal_(ones(3), {.a = 1, .b = -1}), Error, "trunc_normal_", "1 to -1");
  EXPECT_FAILS(init::trunc_normal_(ones(3), {.a = 50, .b = 60}), Error, "50 to 60");
  EXPECT_EQ(init::kaiming_normal_(empty({0, 3})).shape(), Shape(0, 3));
}

}  // namespace
}  // namespace weft::test
