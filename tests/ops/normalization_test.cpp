// The expected values are PyTorch's.

#include "support/expect.h"

namespace weft::test {
namespace {

TEST(Norms, KeepTheSpreadWhenTheMeanDwarfsIt) {
  const Tensor signs = repeat(tensor({-1.0F, 1.0F}), 8);
  const Tensor x = signs + 30000;
  const Tensor expected = signs * 0.999995;
  EXPECT_CLOSE(layer_norm(x, 16), expected);
  EXPECT_CLOSE(group_norm(x.view({1, 2, 8}), 1).view(16), expected);
  EXPECT_CLOSE(instance_norm(x.view({1, 1, 16})).view(16), expected);
  for (const Shape& shape : {Shape{16, 1}, Shape{2, 1, 8}}) {
    EXPECT_CLOSE(batch_norm(x.view(shape), {}, {}, {}, {}, {.training = true}).view(16), expected);
  }
}

TEST(Norms, TakeAllOfAConstantAway) {
  for (const Device device : {Device::cpu(), Device::cuda()}) {
    for (const Shape& shape : {Shape{500, 8, 2}, Shape{500, 8, 1}, Shape{2, 3, 768}}) {
      const Tensor x = full(shape, 1000.1, {.device = device});
      EXPECT_CLOSE(layer_norm(x, shape[2]), zeros(shape));
      EXPECT_CLOSE(batch_norm(x.to(Device::cpu()), {}, {}, {}, {}, {.training = true}),
                   zeros(shape));
    }
  }
}

TEST(Norms, RmsNormPassesItsGradientOn) {
  const Tensor x = tensor({1.0F, 7.0F}).requires_grad_();
  rms_norm(x, 2, {}, {.eps = 0})[0].backward();
  EXPECT_CLOSE(x.grad(), tensor({0.196F, -0.028F}));
}

TEST(Norms, BatchNormKeepsTheUnbiasedVariance) {
  const Tensor mean = zeros(1);
  const Tensor variance = ones(1);
  const Tensor x = tensor({{2.0F}, {8.0F}});
  EXPECT_CLOSE(batch_norm(x, mean, variance, {}, {}, {.training = true, .momentum = 0.5}),
               tensor({{-0.9999994F}, {0.9999994F}}));
  EXPECT_CLOSE(mean, tensor({2.5F}));
  EXPECT_CLOSE(variance, tensor({9.5F}));
}

TEST(Norms, BatchNormKeepsImagesChannelsLast) {
  const Tensor x = randn({2, 3, 4, 5}).contiguous(MemoryFormat::channels_last);
  const Tensor y = batch_norm(x, zeros(3), ones(3));
  EXPECT_EQ(y.strides(), x.strides());
  EXPECT_FALSE(y.base().defined());
}

TEST(Norms, ExplainMistakes) {
  const Tensor x = ones({1, 4});
  EXPECT_FAILS(layer_norm(x, 3), ShapeError, "layer_norm", "[1, 4]", "normalized_shape [3]");
  EXPECT_FAILS(rms_norm(x, 4, ones(3)), ShapeError, "rms_norm", "weight is [3]");
  EXPECT_FAILS(layer_norm(x, 4, ones(4).to(float64)), DTypeError, "weight is float64");
  EXPECT_FAILS(layer_norm(x, 4, {}, {}, {.eps = -1}), Error, "eps is -1");
  EXPECT_FAILS(group_norm(x, 3), ShapeError, "4 channels", "3 groups");
  EXPECT_FAILS(instance_norm(x.unsqueeze(2)), ShapeError, "one value per channel");
  EXPECT_FAILS(batch_norm(x, {}, {}), Error, "needs running_mean", "training");
  EXPECT_FAILS(batch_norm(x, zeros(4), {}), Error, "both or neither");
  EXPECT_FAILS(batch_norm(x, {}, {}, {}, {}, {.training = true}), ShapeError, "eval()");
  EXPECT_FAILS(batch_norm(x, zeros(4).requires_grad_(), ones(4)), AutogradError, "detach()");
}

}  // namespace
}  // namespace weft::test
