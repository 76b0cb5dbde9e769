// The harness holds 1 thread against 3. Some kernels cut their work differently only for more.

#include <functional>

#include "support/expect.h"

namespace weft::test {
namespace {

using Work = std::function<std::vector<Tensor>()>;

void expect_same_bits(const Work& work) {
  const int before = get_num_threads();
  const auto on_threads = [&](int count) {
    set_num_threads(count);
    manual_seed(0);
    return work();
  };
  const std::vector<Tensor> expected = on_threads(1);
  for (const int count : {11, 64}) {
    const std::vector<Tensor> actual = on_threads(count);
    for (size_t i = 0; i < expected.size(); ++i) {
      SCOPED_TRACE(std::to_string(count) + " threads, result " + std::to_string(i));
      EXPECT_IDENTICAL(actual[i], expected[i]);
    }
  }
  set_num_threads(before);
}

/// `op(x, w)` and its gradients.
Work both_ways(const Shape& x, const Shape& w, const std::function<Tensor(Tensor, Tensor)>& op) {
  return [=] {
    const std::vector inputs{randn(x, {.requires_grad = true}), randn(w, {.requires_grad = true})};
    const Tensor y = op(inputs[0], inputs[1]);
    std::vector results = grad(y, inputs, {.grad_outputs = {randn(y.shape())}});
    results.push_back(y);
    return results;
  };
}

Work convolution(const Shape& x, const Shape& w, const Conv2dOptions& options) {
  return both_ways(x, w, [=](Tensor a, Tensor b) { return conv2d(a, b, {}, options); });
}

TEST(ManyThreads, ConvolveToTheSameBits) {
  // Winograd: parts of one block with a short last one, and parts of two blocks.
  expect_same_bits(convolution({5, 24, 29, 31}, {20, 24, 3, 3}, {.padding = 1}));
  expect_same_bits(convolution({65, 16, 32, 32}, {16, 16, 3, 3}, {.padding = 1}));
  // Few tiles, whose outputs are cut into one vector or several.
  expect_same_bits(convolution({1, 70, 8, 11}, {100, 70, 3, 3}, {.padding = 1}));
  expect_same_bits(convolution({2, 48, 9, 9}, {100, 48, 3, 3}, {.stride = 2, .padding = 1}));
  expect_same_bits(convolution({4, 130, 6, 6}, {200, 130, 1, 1}, {.stride = 2}));
  expect_same_bits(convolution({1, 3, 1, 9000}, {12, 3, 1, 7}, {.padding = {0, 3}}));
}

TEST(ManyThreads, MultiplyPoolAndAttendToTheSameBits) {
  expect_same_bits(
      both_ways({9, 600}, {500, 600}, [](Tensor x, Tensor w) { return linear(x, w); }));
  expect_same_bits(both_ways({200, 320}, {330, 320}, [](Tensor x, Tensor w) {
    return linear(x.to(bfloat16), w.to(bfloat16)).to(float32);
  }));
  expect_same_bits(both_ways({2, 70, 41, 40}, {70, 1, 1}, [](Tensor x, Tensor w) {
    return max_pool2d(x * w, 3, {.stride = 2, .padding = 1});
  }));
  expect_same_bits(both_ways({1, 2, 300, 16}, {1, 2, 300, 16}, [](Tensor q, Tensor k) {
    return scaled_dot_product_attention(q, k, k, {.is_causal = true});
  }));
}

TEST(ManyThreads, NormaliseABatchToTheSameBits) {
  // So many bands and channels that threads also share out their totals.
  expect_same_bits(both_ways({544, 1030}, {1030}, [](const Tensor& x, const Tensor& w) {
    return batch_norm(x, {}, {}, w, w, {.training = true});
  }));
}

TEST(ManyThreads, ScatterRowsToTheSameBits) {
  for (const int64_t width : {70, 131}) {
    expect_same_bits(both_ways({50, width}, {1}, [](const Tensor& table, const Tensor& w) {
      return embedding(randint(50, {30, 100}), table) * w;
    }));
  }
  // A negative index and a positive one name each row, and the last to write it wins.
  expect_same_bits([] {
    Tensor table = zeros({50, 70});
    table.set({randint(100, {3000}) - 50}, randn({3000, 70}));
    return std::vector{table};
  });
}

TEST(ManyThreads, StepAnOptimizerToTheSameBits) {
  expect_same_bits([] {
    std::vector<Tensor> parameters;
    for (const int64_t size : {70'001, 5, 0, 1024, 300'000, 33'000}) {
      parameters.push_back(randn({size}, {.requires_grad = true}));
      parameters.back().set_grad(randn({size}));
    }
    optim::Adam(parameters, {.lr = 0.1}).step();
    return parameters;
  });
}

TEST(ManyThreads, StepParametersThatShareMemoryInTurn) {
  expect_same_bits([] {
    const Tensor memory = randn({400'000});
    std::vector<Tensor> parameters;
    for (const int64_t size : {16'384, 400'000, 16'384}) {
      parameters.push_back(memory.narrow(0, 0, size).detach().requires_grad_());
      parameters.back().set_grad(randn({size}));
    }
    optim::SGD(parameters, {.lr = 0.1, .weight_decay = 0.5}).step();
    return parameters;
  });
}

}  // namespace
}  // namespace weft::test
