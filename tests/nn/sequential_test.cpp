// `Sequential` may reorder layers and cut the batch. Each layer called in turn is the reference.

#include <limits>

#include "support/expect.h"
#include "support/threads.h"

namespace weft {
namespace {

Tensor layer_by_layer(nn::Sequential& net, Tensor x) {
  for (int64_t i = 0; i < net.size(); ++i) x = net[i](std::move(x));
  return x;
}

nn::Sequential convolutional() {
  return {nn::Conv2d(3, 8, 3, {.padding = 1}),
          nn::BatchNorm2d(8),
          nn::ReLU(),
          nn::MaxPool2d(2),
          nn::Conv2d(8, 5, 3),
          nn::GELU(),
          nn::Dropout(0.5),
          nn::AvgPool2d(2)};
}

/// Of 16 by 16 pixels. The last piece is short.
Tensor many_images() { return randn({515, 3, 16, 16}); }

nn::Conv2d first_layer() { return {3, 8, 3, {.padding = 1}}; }

struct Centred : nn::ReLU {
  Tensor forward(Tensor x) override { return x - mean(x); }
};

TEST(Sequential, PoolsBeforeReluWithTheSameResultsAndGradients) {
  nn::Sequential net{nn::Conv2d(1, 1, 1, {.bias = false}), nn::ReLU(),
                     nn::MaxPool2d(3, {.stride = 2, .padding = 1}), nn::Conv2d(1, 1, 1)};
  net.state_dict().at("0.weight").fill_(1);
  // Whole numbers tie, and many windows have nothing above zero.
  Tensor x = randint(-9, 3, {4, 1, 9, 9}).to(float32);
  x[0][0][4][4].fill_(std::numeric_limits<float>::quiet_NaN());
  x.requires_grad_();
  const Tensor weights = randn({4, 1, 5, 5});
  const Tensor expected = layer_by_layer(net, x);
  sum(expected * weights).backward();
  const Tensor gradient = x.grad();
  x.set_grad({});

  Profiler profiler({.record_shapes = true});
  const Tensor y = net(x);
  const std::vector<ProfileRow> rows = profiler.key_averages();
  sum(y * weights).backward();
  EXPECT_CLOSE(y, expected, test::Tolerance{});
  EXPECT_CLOSE(x.grad(), gradient, test::Tolerance{});
  const auto rectified = std::ranges::find(rows, "relu", &ProfileRow::name);
  ASSERT_NE(rectified, rows.end());
  EXPECT_EQ(rectified->input_shapes, "[4, 1, 5, 5]");
}

TEST(Sequential, DoesNotSaveTheCallersInputForReluAndPooling) {
  nn::Sequential net{nn::Identity(), nn::ReLU(), nn::MaxPool2d(2)};
  const Tensor leaf = ones({1, 1, 2, 2}).requires_grad_();
  const Tensor x = leaf * 1;
  const Tensor y = net(x);
  x.add_(1);
  sum(y).backward();
  EXPECT_EQ(sum(leaf.grad()).item<float>(), 1);
}

TEST(Sequential, LetsTheCallerWriteToAPooledResult) {
  nn::Sequential net{nn::Conv2d(1, 1, 1), nn::ReLU(), nn::MaxPool2d(2), nn::Flatten()};
  net.load_state_dict({{"0.weight", ones({1, 1, 1, 1})}, {"0.bias", zeros({1})}});
  const Tensor x = arange(4).to(float32).view({1, 1, 2, 2}).requires_grad_();
  const Tensor y = net(x);
  y.add_(1);
  sum(y).backward();
  EXPECT_IDENTICAL(x.grad().flatten(), tensor({0.0F, 0.0F, 0.0F, 1.0F}));
}

TEST(Sequential, LeavesAWindowOfPaddingAtMinusInfinity) {
  nn::Sequential net{nn::Conv2d(1, 1, 1), nn::ReLU(),
                     nn::MaxPool2d(2, {.padding = 1, .dilation = 2})};
  const NoGrad no_grad;
  EXPECT_EQ(net(ones({1, 1, 1, 1})).item<float>(), -std::numeric_limits<float>::infinity());
}

TEST(Sequential, TakesAFrozenBatchInPiecesWithTheSameResult) {
  nn::Sequential net = convolutional();
  const Tensor x = many_images();
  static_cast<void>(net(x + 1));
  net.freeze();
  const Tensor before = x.clone();
  const Tensor expected = layer_by_layer(net, x);
  for (const int threads : {1, 2, 5}) {
    const test::ThreadCount count(threads);
    const Tensor y = net(x);
    EXPECT_IDENTICAL(y, expected);
    EXPECT_EQ(y.strides(), expected.strides());
  }
  EXPECT_IDENTICAL(x, before);
}

TEST(Sequential, TakesManyRowsInPieces) {
  const auto check = [](nn::Sequential net, const Tensor& x) {
    net.freeze();
    const Tensor expected = layer_by_layer(net, x);
    const test::ThreadCount count(2);
    const int64_t before = memory_stats().allocated_bytes;
    reset_peak_memory_stats();
    const Tensor y = net(x);
    EXPECT_LT(memory_stats().peak_allocated_bytes - before, x.size(0) * 256 * 4 / 4);
    EXPECT_CLOSE(y, expected);
    EXPECT_EQ(y.strides(), expected.strides());
  };
  check({nn::Linear(5, 256), nn::Tanh(), nn::Linear(256, 3)}, randn({4099, 5}));
  check({nn::Conv2d(1, 8, 3), nn::MaxPool2d(6), nn::Flatten(), nn::Linear(8, 256), nn::ReLU(),
         nn::Linear(256, 3)},
        randn({4099, 1, 8, 8}));
}

TEST(Sequential, GivesAllRowsToLayersThatMixThem) {
  const auto check = [](nn::Sequential net, const Tensor& x) {
    net.freeze();
    const Tensor y = net(x);
    const Tensor expected = layer_by_layer(net, x);
    EXPECT_CLOSE(y, expected);
  };
  check({nn::Flatten(0, 1), nn::Linear(5, 256), nn::Tanh()}, randn({4099, 2, 5}));
  check({nn::Flatten(0, 1), nn::Linear(0, 256)}, randn({4099, 2, 0}));
  check({nn::Linear(5, 256), nn::Tanh(), nn::Flatten(0)}, randn({4099, 5}));
  check({nn::Linear(5, 256), nn::Tanh(), Centred()}, randn({4099, 5}));
}

TEST(Sequential, NeverHoldsTheWholeBatchBetweenLayersThatTakePieces) {
  nn::Sequential net = convolutional();
  net.freeze();
  const Tensor x = many_images();
  const int64_t after_first_layer = net[0](x).numel() * 4;
  const test::ThreadCount count(2);
  const int64_t before = memory_stats().allocated_bytes;
  reset_peak_memory_stats();
  static_cast<void>(net(x));
  EXPECT_LT(memory_stats().peak_allocated_bytes - before, after_first_layer / 4);
}

TEST(Sequential, GivesTheWholeBatchToLayersThatMixImages) {
  const Tensor x = many_images();
  const auto check = [&](auto mixing) {
    nn::Sequential net{first_layer(), nn::ReLU(), std::move(mixing), nn::Tanh()};
    net.freeze();
    EXPECT_IDENTICAL(net(x), layer_by_layer(net, x));
  };
  check(nn::Softmax(0));
  check(Centred());
  check(nn::BatchNorm2d(8, {.track_running_stats = false}));
  EXPECT_IDENTICAL(nn::Sequential()(x), x);
}

TEST(Sequential, KeepsTheWholeBatchForGradientsAndAutocast) {
  nn::Sequential net{first_layer(), nn::Tanh()};
  net.freeze();
  const Tensor x = many_images().requires_grad_();
  EXPECT_TRUE(net(x).requires_grad());

  const NoGrad no_grad;
  EXPECT_FALSE(net(x).requires_grad());
  const Autocast autocast(bfloat16);
  EXPECT_IDENTICAL(net(x), layer_by_layer(net, x));
}

TEST(Sequential, ErrorsNameTheWholeBatch) {
  nn::Sequential net{first_layer(), nn::ReLU(), nn::Conv2d(7, 2, 3)};
  net.freeze();
  EXPECT_FAILS(net(many_images()), ShapeError, "[515, 8, 16, 16] has 8 channels");
}

}  // namespace
}  // namespace weft
