#include "support/expect.h"

namespace weft::test {
namespace {

// The values in these two are PyTorch's.
TEST(Attention, AQueryWithNoKeyGetsZeros) {
  const Tensor q = ones({1, 1, 2, 2});
  const Tensor v = tensor({{{{2.0F, 4.0F}, {6.0F, 8.0F}}}});
  const Tensor mask = tensor({{false, false}, {true, true}});
  EXPECT_CLOSE(scaled_dot_product_attention(q, q, v, {.attn_mask = mask}),
               tensor({{{{0.0F, 0.0F}, {4.0F, 6.0F}}}}));
}

TEST(Attention, AQueryWithNoKeyHasAFiniteGradient) {
  const Tensor x = eye(2).view({1, 1, 2, 2}).requires_grad_();
  const Tensor mask = tensor({{true, false}, {false, false}});
  sum(scaled_dot_product_attention(x, x, x, {.attn_mask = mask})).backward();
  EXPECT_CLOSE(x.grad(), tensor({{{{1.0F, 1.0F}, {0.0F, 0.0F}}}}));
}

TEST(Attention, BackwardWeightsAddUpToOneWhateverTheScores) {
  manual_seed(0);
  for (const Device device : {Device::cpu(), Device::cuda()}) {
    const DeviceScope scope(device);
    for (const int64_t queries : {3, 8}) {
      for (const double scale : {1.0, 1e7}) {
        const Tensor mask = zeros({queries, 32});
        mask[0].fill_(-1e9);
        const Tensor v = randn({32, 1}, {.requires_grad = true});
        const Tensor y = scaled_dot_product_attention(randn({queries, 64}), randn({32, 64}), v,
                                                      {.attn_mask = mask, .scale = scale});
        EXPECT_NEAR(sum(grad(sum(y), v)).item<double>(), static_cast<double>(queries), 1e-4);
      }
    }
  }
}

TEST(Attention, DropoutZeroesWeightsAndScalesTheRest) {
  manual_seed(0);
  // Equal scores and one-hot values lay the weights bare.
  const Tensor q = zeros({100, 1});
  const Tensor weights = scaled_dot_product_attention(q, q, eye(100), {.dropout_p = 0.2});
  EXPECT_NEAR(mean((weights == 0).to(float32)).item<float>(), 0.2, 0.02);
  EXPECT_CLOSE(weights, (weights != 0) * (0.01 / 0.8));
}

TEST(Attention, MakesNoTensorThatIsQuadraticInLength) {
  const DeviceScope meta(Device::meta());
  const auto peak_at = [](int64_t length) {
    reset_peak_memory_stats(Device::meta());
    const Tensor x = empty({2, 4, length, 8}, {.requires_grad = true});
    const Tensor padding = ones({2, 1, 1, length}, {.dtype = bool_});
    sum(scaled_dot_product_attention(x, x, x, {.attn_mask = padding})).backward();
    return memory_stats(Device::meta()).peak_allocated_bytes;
  };
  EXPECT_LE(peak_at(10'000), 10 * peak_at(1'000));
}

TEST(Attention, ExplainsMistakes) {
  const Tensor q = ones({4, 3, 8});
  const Tensor k = ones({2, 5, 8});
  EXPECT_FAILS(scaled_dot_product_attention(q, k, k), ShapeError, "4 heads", "enable_gqa");
  EXPECT_FAILS(scaled_dot_product_attention(q, q, k), ShapeError, "value [2, 5, 8]", "S, F]");
  EXPECT_FAILS(scaled_dot_product_attention(q, q, q, {.attn_mask = ones(4)}), ShapeError,
               "attn_mask [4]", "[4, 3, 3]");
  EXPECT_FAILS(scaled_dot_product_attention(q, q, q, {.attn_mask = arange(3)}), DTypeError,
               "int64");
  EXPECT_FAILS(scaled_dot_product_attention(q, q, q, {.attn_mask = ones(3), .is_causal = true}),
               Error, "both attn_mask and is_causal");
  EXPECT_FAILS(scaled_dot_product_attention(q, q, q, {.dropout_p = 2}), Error, "dropout_p is 2");
}

}  // namespace
}  // namespace weft::test
