#include <cmath>
#include <tuple>

#include "io/scarcity.h"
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

TEST(Attention, DrawsNothingWhenItDropsAllOrFails) {
  manual_seed(0);
  const Tensor expected = rand(4);
  manual_seed(0);
  const Tensor q = ones({3, 2});
  EXPECT_CLOSE(scaled_dot_product_attention(q, q, q, {.dropout_p = 1}), zeros({3, 2}));
  EXPECT_FAILS(scaled_dot_product_attention(q, q.to(Device::meta()), q, {.dropout_p = 0.5}),
               DeviceError, "meta");
  EXPECT_CLOSE(rand(4), expected);
}

/// The definition, for two heads to each key and value.
Tensor attention_with_dropout(const std::vector<Tensor>& in, bool causal, double p) {
  const Tensor k = repeat_interleave(in[1], 2, 1);
  Tensor scores = matmul(in[0], k.transpose(2, 3)) * 0.5;
  if (causal) scores = where(tril(ones_like(scores)) == 1, scores, -INFINITY);
  return matmul(dropout(softmax(scores, 3), {.p = p}), repeat_interleave(in[2], 2, 1));
}

TEST(Attention, DropsWhatDropoutWouldInEveryDerivative) {
  const auto derivatives = [](const Tensor& y, const std::vector<Tensor>& in) {
    const Tensor loss = sum(sin(y));
    std::vector<Tensor> results = grad(loss, in, {.retain_graph = true});
    results.push_back(grad(sum(sin(grad(loss, in[0], {.create_graph = true}))), in[2]));
    results.push_back(y);
    return results;
  };
  for (const Device device : {Device::cpu(), Device::cuda()}) {
    for (const DType dtype : {float32, float64}) {
      // Rows that start anywhere in a Philox block, in several strips, and of several batches.
      for (const auto& [queries, keys, causal] :
           {std::tuple{3, 7, false}, {51, 53, true}, {2, 1101, false}}) {
        const RandnOptions options{.dtype = dtype, .device = device, .requires_grad = true};
        manual_seed(0);
        const std::vector in{randn({2, 4, queries, 4}, options), randn({2, 2, keys, 4}, options),
                             randn({2, 2, keys, 3}, options)};
        manual_seed(1);
        const std::vector expected = derivatives(attention_with_dropout(in, causal, 0.3), in);
        manual_seed(1);
        const std::vector found = derivatives(
            scaled_dot_product_attention(
                in[0], in[1], in[2], {.dropout_p = 0.3, .is_causal = causal, .enable_gqa = true}),
            in);
        for (size_t i = 0; i < found.size(); ++i) {
          EXPECT_CLOSE(found[i], expected[i], Tolerance{.absolute = 2e-5})
              << keys << " keys, " << i;
        }
      }
    }
  }
}

TEST(Attention, AnEncoderInTrainingMakesNoTensorThatIsQuadraticInLength) {
  const DeviceScope meta(Device::meta());
  const auto peak_at = [](int64_t length) {
    reset_peak_memory_stats(Device::meta());
    nn::TransformerEncoderLayer layer(8, 4, {.dim_feedforward = 8});
    const Tensor padding = zeros({2, length}, {.dtype = bool_});
    sum(layer(empty({length, 2, 8}), {.src_key_padding_mask = padding, .is_causal = true}))
        .backward();
    return memory_stats(Device::meta()).peak_allocated_bytes;
  };
  EXPECT_LE(peak_at(10'000), 10 * peak_at(1'000));
}

TEST_F(LittleMemory, HoldsAttentionWhoseScoresWouldNotFit) {
  const ThreadLimit no_new_stacks(1);
  constexpr int64_t length = 8192;
  static_assert(length * length * sizeof(float) > room);
  const Tensor q = zeros({length, 1}, {.requires_grad = true});
  const Tensor v = ones({length, 1}, {.requires_grad = true});
  manual_seed(0);
  mean(scaled_dot_product_attention(q, q, v, {.dropout_p = 0.5, .is_causal = true})).backward();
  EXPECT_NEAR(sum(v.grad()).item(), 1, 0.01);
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
  EXPECT_FAILS(scaled_dot_product_attention(q, q, q, {.dropout_p = 2}), Error, "dropout_p is 2");
}

}  // namespace
}  // namespace weft::test
