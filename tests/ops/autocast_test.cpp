// The expected dtypes are those of the lists for CUDA in PyTorch's ATen/autocast_mode.h.

#include <thread>

#include "support/expect.h"

namespace weft {
namespace {

TEST(Autocast, IsScopedAndPerThread) {
  EXPECT_FALSE(is_autocast_enabled());
  {
    const Autocast outer(bfloat16);
    std::thread([] { EXPECT_FALSE(is_autocast_enabled()); }).join();
    {
      const Autocast inner(float16, {.enabled = false});
      EXPECT_EQ(matmul(ones({2, 2}), ones({2, 2})).dtype(), float32);
    }
    EXPECT_EQ(get_autocast_dtype(), bfloat16);
    EXPECT_FAILS(const Autocast refused(int8), DTypeError, "Autocast", "int8");
    EXPECT_EQ(get_autocast_dtype(), bfloat16);
  }
  EXPECT_EQ(get_autocast_dtype(), float32);
}

TEST(Autocast, RunsProductsInTheHalfType) {
  for (const Device device : {Device::cpu(), Device::best(), Device::meta()}) {
    for (const DType half : {bfloat16, float16}) {
      const DeviceScope scope(device);
      const Tensor a = randn({3, 3});
      const Tensor b = randn({3, 3}, {.dtype = half == float16 ? bfloat16 : float16});
      const auto products = [](const Tensor& x, const Tensor& y) {
        return std::vector{matmul(x, y), matmul(x[0], y), linear(x, y, x[0]), addmm(x, x, y),
                           einsum("ij,kl->ik", {x, y})};
      };
      const std::vector expected = products(a.to(half), b.to(half));
      const Autocast autocast(half);
      const std::vector actual = products(a, b);
      for (size_t i = 0; i < actual.size(); ++i) {
        EXPECT_EQ(actual[i].dtype(), half);
        if (!device.is_meta()) {
          EXPECT_IDENTICAL(actual[i], expected[i]);
        }
      }
    }
  }
}

TEST(Autocast, RunsWhatNeedsRangeInFloat32) {
  const auto wide_ops = [](const Tensor& x) {
    return std::vector{
        exp(x),      expm1(x),     log(x),          log2(x),     log10(x),      log1p(x),
        pow(x, 2),   pow(x, 1.3),  pow(3, x),       pow(x, x),   square(x),     reciprocal(x),
        rsqrt(x),    sinh(x),      cosh(x),         tan(x),      asin(x),       acos(x),
        softplus(x), sum(x),       sum(x, 0),       prod(x, 1),  cumsum(x, 0),  cumprod(x, 1),
        norm(x),     normalize(x), logsumexp(x, 0), cdist(x, x), softmax(x, 0), log_softmax(x, 1)};
  };
  const Tensor x = (rand({4, 5}) * 0.8 + 0.1).to(float16);
  const std::vector expected = wide_ops(x.to(float32));
  const Autocast autocast(float16);
  const std::vector actual = wide_ops(x);
  for (size_t i = 0; i < actual.size(); ++i) EXPECT_CLOSE(actual[i], expected[i]) << "op " << i;
  EXPECT_EQ(sum(full({4}, 60000, {.dtype = float16})).item<float>(), 240000);
}

TEST(Autocast, LeavesTheRestAlone) {
  const Tensor half = ones({3, 3}, {.dtype = bfloat16});
  const Tensor single = ones({3, 3});
  const Autocast autocast(bfloat16);
  for (const Tensor& result :
       {relu(half), half * 2, sqrt(half), mean(half), sum(half, {.dtype = bfloat16}),
        softmax(half, 0, {.dtype = bfloat16}), dot(half[0], half[0])}) {
    EXPECT_EQ(result.dtype(), bfloat16);
  }
  for (const DType dtype : {float64, int64}) {
    EXPECT_EQ(matmul(single.to(dtype), single.to(dtype)).dtype(), dtype);
  }
  for (const Tensor& widest :
       {half + single, dot(half[0], single[0]), cross(half, single), tensordot(half, single, 1),
        scatter_add(half, 0, zeros({1, 1}, {.dtype = int64}), single)}) {
    EXPECT_EQ(widest.dtype(), float32);
  }
}

struct Step {
  Tensor w = randn({6, 6}, {.requires_grad = true});
  Tensor x = randn({4, 6});

  [[nodiscard]] Tensor block(const Tensor& input) const { return gelu(linear(input, w)); }
  [[nodiscard]] Tensor loss() const { return sum(square(block(x))); }
};

TEST(Autocast, GivesFloat32GradientsOfTheCastsThatItMade) {
  const Step step;
  const Tensor by_hand = gelu(linear(step.x.to(bfloat16), step.w.to(bfloat16))).to(float32);
  const Tensor expected = grad({sum(square(by_hand))}, {step.w})[0];
  const Autocast autocast(bfloat16);
  step.loss().backward();
  EXPECT_IDENTICAL(step.w.grad(), expected);
  EXPECT_EQ(expected.dtype(), float32);
}

TEST(Autocast, AGradientThatWasConvertedTakesWritesLikeAnyOther) {
  const Tensor w = ones({2, 2}, {.requires_grad = true});
  const Autocast autocast(bfloat16);
  EXPECT_IDENTICAL(grad(sum(matmul(ones({3, 2}), w)), w).clamp_(-1, 1), ones({2, 2}));
}

TEST(Autocast, IsOffDuringBackward) {
  const Step step;
  const Tensor loss = step.loss();
  const Tensor expected = grad({loss}, {step.w}, {.retain_graph = true})[0];
  const Autocast autocast(bfloat16);
  EXPECT_IDENTICAL(grad({loss}, {step.w}, {.retain_graph = true})[0], expected);
  loss.backward();
  EXPECT_IDENTICAL(step.w.grad(), expected);
  EXPECT_TRUE(is_autocast_enabled());
}

TEST(Autocast, IsReplayedByCheckpoint) {
  const Step step;
  Tensor plain;
  Tensor checkpointed;
  {
    const Autocast autocast(bfloat16);
    plain = step.loss();
    checkpointed = sum(square(checkpoint([&](const Tensor& x) { return step.block(x); }, step.x)));
  }
  EXPECT_IDENTICAL(grad({checkpointed}, {step.w})[0], grad({plain}, {step.w})[0]);
}

}  // namespace
}  // namespace weft
