// The sizes at which a GPU's norms and attention split their work, against the CPU in float64.

#include <cmath>

#include "support/expect.h"
#include "support/plug_in.h"

namespace weft::test {
namespace {

using CudaNorms = CudaKernelTest;
using CudaAttention = CudaKernelTest;

using Tensors = std::vector<Tensor>;

/// The result, and then each input's gradient.
Tensors differentiate(FunctionRef<Tensor(const Tensors&)> op, Tensors inputs, Device device,
                      DType dtype) {
  for (Tensor& input : inputs) input = input.to(device, dtype).detach().requires_grad_();
  const Tensor y = op(inputs);
  sum(y * ((arange(y.numel()) % 7 - 3) / 4.0).reshape(y.shape()).to(device, dtype)).backward();
  Tensors results{y.detach()};
  for (const Tensor& input : inputs) results.push_back(input.grad());
  return results;
}

void expect_as_on_cpu(FunctionRef<Tensor(const Tensors&)> op, const std::vector<Shape>& shapes,
                      DType dtype) {
  SCOPED_TRACE(testing::Message() << dtype << shapes[0]);
  manual_seed(0);
  Tensors inputs;
  for (const Shape& shape : shapes) inputs.push_back(randn(shape).to(dtype));
  const Tensors expected = differentiate(op, inputs, Device::cpu(), float64);
  const Tensors actual = differentiate(op, inputs, Device::cuda(), dtype);
  const double relative = tolerance_of(dtype).relative * (element_size(dtype) == 2 ? 1 : 8);
  for (size_t i = 0; i < expected.size(); ++i) {
    const double largest = amax(abs(expected[i])).item<double>();
    EXPECT_CLOSE(actual[i].to(float64), expected[i], Tolerance{0, relative * largest}) << i;
  }
}

TEST_F(CudaNorms, RowsOfEveryTeamSize) {
  const auto op = [](const Tensors& in) { return layer_norm(in[0], in[0].size(1), in[1], in[2]); };
  for (const DType dtype : {bfloat16, float32, float64}) {
    for (const int64_t length : {3, 8, 72, 513, 1024, 4200}) {
      expect_as_on_cpu(op, {{length < 100 ? 300 : 3, length}, {length}, {length}}, dtype);
    }
  }
}

TEST_F(CudaNorms, ChannelsSummedInParts) {
  const auto op = [](const Tensors& in) {
    return batch_norm(in[0], {}, {}, in[1], in[2], {.training = true});
  };
  for (const DType dtype : {float16, float32, float64}) {
    for (const Shape& shape : {Shape{4500, 3}, {70, 264}, {3, 2, 5608}, {700, 2, 27}}) {
      expect_as_on_cpu(op, {shape, {shape[1]}, {shape[1]}}, dtype);
    }
  }
}

TEST_F(CudaNorms, ALargeMeanDoesNotCancel) {
  const Tensor signs = (arange(16) % 2 * 2 - 1).to(float32);
  const Tensor x = (signs + 30000).to(Device::cuda());
  EXPECT_CLOSE(layer_norm(x, 16), signs * 0.999995);
  EXPECT_CLOSE(batch_norm(x.view({16, 1}), {}, {}, {}, {}, {.training = true}).flatten(),
               signs * 0.999995);
}

TEST_F(CudaNorms, AConstantRowComesOutAsZeros) {
  const Tensor x = (arange(50).view({50, 1}) * 700.3).expand({50, 19}).to(Device::cuda());
  EXPECT_CLOSE(layer_norm(x, 19), zeros({50, 19}), Tolerance{});
}

TEST_F(CudaNorms, AnAddressChangesNoBit) {
  const Tensor aligned = randn({40, 64}).to(Device::cuda());
  const Tensor shifted =
      cat({aligned[0].narrow(0, 0, 1), aligned.flatten()}).narrow(0, 1, 2560).view({40, 64});
  EXPECT_IDENTICAL(layer_norm(shifted, 64), layer_norm(aligned, 64));
  EXPECT_IDENTICAL(batch_norm(shifted, {}, {}, {}, {}, {.training = true}),
                   batch_norm(aligned, {}, {}, {}, {}, {.training = true}));
}

TEST_F(CudaAttention, CausalStripsOfGroupedHeads) {
  const auto op = [](const Tensors& in) {
    return scaled_dot_product_attention(in[0].transpose(1, 2), in[1].transpose(1, 2),
                                        in[2].transpose(1, 2),
                                        {.is_causal = true, .enable_gqa = true});
  };
  for (const DType dtype : {float16, float32, float64}) {
    // A strip ends between two heads of one query; then with too few keys, and too many.
    expect_as_on_cpu(op, {{2, 91, 6, 8}, {2, 91, 2, 8}, {2, 91, 2, 5}}, dtype);
    expect_as_on_cpu(op, {{1, 270, 2, 8}, {1, 21, 2, 8}, {1, 21, 2, 8}}, dtype);
    expect_as_on_cpu(op, {{1, 5, 2, 8}, {1, 40, 1, 8}, {1, 40, 1, 8}}, dtype);
  }
}

TEST_F(CudaAttention, TilesOfEveryHeight) {
  const auto op = [](const Tensors& in) {
    return scaled_dot_product_attention(in[0], in[1], in[2], {.is_causal = true});
  };
  for (const Shape& shape : {Shape{1, 2, 130, 64}, {3, 11, 125, 20}, {16, 16, 128, 4}}) {
    expect_as_on_cpu(op, {shape, shape, shape}, float32);
  }
}

TEST_F(CudaAttention, MasksThatEmptyWholeTiles) {
  // Query `i` sees a window of keys that starts at `2 i`, so the last few see none.
  const Tensor ahead = arange(131) - 2 * arange(70).view({70, 1});
  const Tensor window = logical_and(ahead >= 0, ahead < 9);
  for (const Tensor& mask : {window, where(window, ahead / 4.0, -INFINITY)}) {
    const auto op = [&](const Tensors& in) {
      const DType dtype = mask.dtype() == bool_ ? bool_ : in[0].dtype();
      return scaled_dot_product_attention(
          in[0], in[1], in[2], {.attn_mask = mask.to(in[0].device(), dtype), .enable_gqa = true});
    };
    expect_as_on_cpu(op, {{2, 4, 70, 12}, {2, 2, 131, 12}, {2, 2, 131, 7}}, float32);
  }
}

TEST_F(CudaAttention, KeysAfterTheLastCausalQueryAreNotRead) {
  const auto op = [](const Tensors& in) {
    const auto in_cache = [](const Tensor& x) { return cat({x, full_like(x, NAN)}, 2); };
    return scaled_dot_product_attention(in[0], in_cache(in[1]), in_cache(in[2]),
                                        {.is_causal = true});
  };
  for (const DType dtype : {float16, float32, float64}) {
    expect_as_on_cpu(op, {{1, 2, 10, 8}, {1, 2, 10, 8}, {1, 2, 10, 8}}, dtype);
  }
}

TEST_F(CudaAttention, EachDirectionChoosesItsOwnMethod) {
  const auto op = [](const Tensors& in) {
    return scaled_dot_product_attention(in[0], in[1], in[2]);
  };
  expect_as_on_cpu(op, {{1, 4, 256, 4}, {1, 4, 260, 4}, {1, 4, 260, 4}}, float32);
}

TEST_F(CudaAttention, DropsTheSameWeights) {
  for (const bool causal : {false, true}) {
    const auto op = [&](const Tensors& in) {
      manual_seed(1);
      return scaled_dot_product_attention(
          in[0], in[1], in[2], {.dropout_p = 0.3, .is_causal = causal, .enable_gqa = true});
    };
    for (const DType dtype : {float16, float32, float64}) {
      expect_as_on_cpu(op, {{2, 6, 51, 8}, {2, 2, 53, 8}, {2, 2, 53, 5}}, dtype);
      expect_as_on_cpu(op, {{1, 2, 5, 8}, {1, 1, 41, 8}, {1, 1, 41, 8}}, dtype);
    }
  }
}

TEST_F(CudaAttention, MoreScoresThanOneStripHolds) {
  if (uses_emulator()) GTEST_SKIP() << "its 34 million scores are too slow without a card";
  const auto op = [](const Tensors& in) {
    return scaled_dot_product_attention(in[0], in[1], in[2]);
  };
  expect_as_on_cpu(op, {{1, 2, 4200, 8}, {1, 2, 4100, 8}, {1, 2, 4100, 8}}, bfloat16);
}

TEST_F(CudaAttention, AQueryWithNoKeyGivesZerosAndNoNan) {
  const Tensor x = eye(2).view({1, 1, 2, 2}).to(Device::cuda()).requires_grad_();
  const Tensor mask = tensor({{true, false}, {false, false}}).to(x.device());
  const Tensor y = scaled_dot_product_attention(x, x, x, {.attn_mask = mask});
  sum(y).backward();
  EXPECT_CLOSE(y[0][0], tensor({{1.0, 0.0}, {0.0, 0.0}}));
  EXPECT_CLOSE(x.grad()[0][0], tensor({{1.0, 1.0}, {0.0, 0.0}}));
}

TEST_F(CudaAttention, ProbabilitiesSumToOneUnderAHugeMask) {
  const Tensor q = zeros({1, 4}, {.device = Device::cuda()});
  const Tensor v = ones({4, 4}, {.device = q.device(), .requires_grad = true});
  sum(scaled_dot_product_attention(q, v.detach(), v, {.attn_mask = q - 1e9})).backward();
  EXPECT_CLOSE(v.grad(), full({4, 4}, 0.25));
}

}  // namespace
}  // namespace weft::test
