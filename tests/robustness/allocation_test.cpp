// Training when memory runs out, and for so long that a leak would show.

#include <malloc.h>
#include <unistd.h>

#include <fstream>
#include <random>

#include "robustness/interposer.h"
#include "support/expect.h"
#include "support/threads.h"

namespace weft::test {
namespace {

using Tensors = std::vector<Tensor>;
using Loss = Tensor (*)(const Tensors& weights);

/// The first step of a run, in which the optimiser makes its state.
class Step {
 public:
  Step(const Tensors& start, Loss loss)
      : weights_(leaves_like(start)), adam_(weights_, {.lr = 0.1}), loss_(loss) {}

  void take() {
    manual_seed(0);
    adam_.zero_grad();
    loss_(weights_).backward();
    nn::utils::clip_grad_norm_(weights_, 1);
    adam_.step();
  }

  [[nodiscard]] Tensor weights() const {
    Tensors flat;
    for (const Tensor& weight : weights_) flat.push_back(weight.detach().flatten());
    return cat(flat);
  }

 private:
  static Tensors leaves_like(Tensors values) {
    for (Tensor& value : values) value = value.clone().requires_grad_();
    return values;
  }

  Tensors weights_;
  optim::Adam adam_;
  Loss loss_;
};

class FailedAllocation : public testing::Test {
 protected:
  void SetUp() override {
    // Without a cache, each block is a request of its own.
    set_cache_limit(0);
    // Freed memory is overwritten, so that a stale pointer changes the weights.
    mallopt(M_PERTURB, 0x5A);  // NOLINT(concurrency-mt-unsafe): no other thread is at work.
  }

  void TearDown() override {
    mallopt(M_PERTURB, 0);  // NOLINT(concurrency-mt-unsafe)
    set_cache_limit(std::nullopt);
  }

  /// Takes the step once for each of its requests, with a shortage that starts there.
  void fail_each_request(const std::vector<Shape>& shapes, Loss loss) {
    for (const Shape& shape : shapes) start_.push_back(randn(shape) / 4);
    loss_ = loss;
    Step undisturbed(start_, loss_);
    undisturbed.take();
    expected_ = undisturbed.weights();

    int64_t first = 0;
    for (bool struck = true; struck && !HasFailure(); ++first) {
      // Weft asks twice for a block. If memory stays short, not even the message can be made.
      for (const int64_t count : {int64_t{2}, INT64_MAX}) {
        // A worker that is new keeps a little for good, so only a leak that repeats counts.
        int64_t leaked = 1;
        for (int attempt = 0; attempt < 3 && leaked > 0; ++attempt) {
          const int64_t before = bytes_held();
          struck = fail_and_retake(first, count);
          leaked = bytes_held() - before;
        }
        EXPECT_LE(leaked, 0) << "from request " << first;
      }
    }
    EXPECT_GT(out_of_memory_errors_, first / 2);
  }

  int worker_failures = 0;

 private:
  /// Returns whether the step reached the shortage.
  bool fail_and_retake(int64_t first, int64_t count) {
    const int64_t tensor_bytes = memory_stats().allocated_bytes;
    {
      Step step(start_, loss_);
      if (throws_in_shortage(step, first, count)) {
        worker_failures += Shortage::struck_another_thread() ? 1 : 0;
        EXPECT_TRUE(is_grad_enabled());
        step.take();
      } else if (count == INT64_MAX) {
        EXPECT_FALSE(Shortage::struck()) << "request " << first << " failed in silence";
      }
      const Tensor weights = step.weights();
      EXPECT_TRUE(std::ranges::equal(weights.span<float>(), expected_.span<const float>()))
          << "from request " << first;
    }
    EXPECT_EQ(memory_stats().allocated_bytes, tensor_bytes) << "from request " << first;
    return Shortage::struck();
  }

  bool throws_in_shortage(Step& step, int64_t first, int64_t count) {
    try {
      const Shortage shortage(first, count);
      step.take();
      return false;
    } catch (const OutOfMemory&) {
      ++out_of_memory_errors_;
      return true;
    } catch (const std::bad_alloc&) {
      return true;
    }
  }

  Tensors start_;
  Loss loss_ = nullptr;
  Tensor expected_;
  int out_of_memory_errors_ = 0;
};

TEST_F(FailedAllocation, InAConvolutionalNetwork) {
  fail_each_request({{2, 3, 6, 6}, {4, 3, 3, 3}, {4}, {5, 16}}, [](const Tensors& w) {
    Tensor x = batch_norm(conv2d(w[0], w[1]), {}, {}, w[2], w[2], {.training = true});
    x = dropout(max_pool2d(relu(std::move(x)), 2).flatten(1));
    return cross_entropy(linear(std::move(x), w[3]), tensor({1, 4}));
  });
}

TEST_F(FailedAllocation, InATransformer) {
  fail_each_request({{7, 4}, {12, 4}}, [](const Tensors& w) {
    const Tensor x = layer_norm(embedding(tensor({{{1, 6, 1}}}), w[0]), 4);
    const Tensors parts = chunk(linear(x, w[1]), 3, -1);
    const Tensor mixed = scaled_dot_product_attention(parts[0], parts[1], parts[2]);
    return sum(topk(log_softmax(cat({mixed, x}, -1), -1), 2).values);
  });
}

TEST_F(FailedAllocation, InALoaderAndARecurrentModule) {
  fail_each_request({{8, 2}, {8, 2}}, [](const Tensors& w) {
    nn::LSTMCell cell(2, 2, {.bias = false});
    cell.weight_ih = w[0];
    cell.weight_hh = w[1];
    data::Loader loader(data::TensorDataset({randn({3, 2})}), 3, {.shuffle = true, .prefetch = 1});
    nn::LSTMState state;
    for (const auto& batch : loader) state = cell(batch[0], state);
    return sum(state.h);
  });
}

struct Square {
  static Tensor forward(FunctionContext& context, const Tensor& x) {
    context.save_for_backward({x});
    return x * x;
  }
  static Tensor backward(FunctionContext& context, const Tensor& gradient) {
    return gradient * 2 * context.saved_tensors()[0];
  }
};

TEST_F(FailedAllocation, InAutogradsExtensions) {
  fail_each_request({{2, 3}}, [](const Tensors& w) {
    const Tensor x = checkpoint([](const Tensor& in) { return dropout(exp(in)); }, w[0]);
    x[0].mul_(2);
    x.register_hook([](const Tensor& gradient) { return -gradient; });
    const Tensor slope = grad(sum(apply_function(Square{}, x)), w[0], {.create_graph = true});
    return sum(slope);
  });
}

TEST_F(FailedAllocation, InHugePages) {
  fail_each_request({{1}}, [](const Tensors& w) {
    const Tensor mapped = empty(1 << 20)[0];
    return sum(w[0] * mapped.fill_(2));
  });
}

TEST_F(FailedAllocation, InWorkers) {
  const ThreadCount two(2);
  fail_each_request({{8, 8, 12, 12}, {8, 8, 3, 3}}, [](const Tensors& w) {
    // Each example waits for the other to begin, so that a worker is sure to make one.
    std::atomic<int> begun = 0;
    const Tensors batch = data::collate(arange(2), [&](int64_t index) {
      for (++begun; begun < 2;) std::this_thread::yield();
      return Tensors{full({}, index + 1)};
    });
    return sum(conv2d(w[0], w[1])) * sum(batch[0]);
  });
  EXPECT_GT(worker_failures, 0);
}

TEST_F(FailedAllocation, AWriteThatThrowsChangesNeitherValuesNorHistory) {
  for (int64_t first = 0; first == 0 || Shortage::struck(); ++first) {
    const Tensor x = ones(2, {.requires_grad = true});
    const Tensor y = zeros(2);
    try {
      const Shortage shortage(first, INT64_MAX);
      y.copy_(x);
    } catch (const std::bad_alloc&) {
      EXPECT_IDENTICAL(y, zeros(2)) << "from request " << first;
    }
    EXPECT_EQ(y.requires_grad(), !Shortage::struck());
  }
}

TEST_F(FailedAllocation, AFreezeThatThrowsLeavesTheModuleUsable) {
  for (int64_t first = 0; first == 0 || Shortage::struck(); ++first) {
    nn::Linear layer(2, 2);
    // The bias has to be copied, and the weight is frozen where it lies.
    const Tensor alias = layer.bias.detach();
    const Tensor expected = layer(ones(2)).detach();
    try {
      const Shortage shortage(first, INT64_MAX);
      layer.freeze();
    } catch (const std::bad_alloc&) {
      EXPECT_FALSE(layer.is_frozen());
    }
    EXPECT_CLOSE(layer(ones(2)).detach(), expected) << "from request " << first;
  }
}

TEST_F(FailedAllocation, AVectorThatIsNotAdoptedIsFreed) {
  for (int64_t first = 0; first == 0 || Shortage::struck(); ++first) {
    constexpr int64_t bytes = 100'000;
    const int64_t before = bytes_held();
    try {
      std::vector<uint8_t> values(bytes);
      const Shortage shortage(first, INT64_MAX);
      static_cast<void>(tensor(std::move(values)));
    } catch (const std::bad_alloc&) {
      EXPECT_TRUE(Shortage::struck());
    }
    EXPECT_LT(bytes_held() - before, bytes) << "from request " << first;
  }
}

int64_t resident_bytes() {
  int64_t size = 0;
  int64_t resident = 0;
  std::ifstream("/proc/self/statm") >> size >> resident;
  return resident * getpagesize();
}

TEST(LongRun, AHundredThousandStepsWithChangingShapesKeepMemoryFlat) {
  const ThreadLimit no_workers_to_keep_blocks(1);
  constexpr int64_t mib = 1 << 20;
  nn::Linear layer(4, 2);
  optim::Adam adam(layer.parameters());
  std::mt19937 sizes(0);
  const auto train = [&](int steps) {
    for (int step = 0; step < steps; ++step) {
      // Now and then a batch is large enough for the shared cache, or for huge pages.
      const auto rows = 1 + sizes() % (step % 500 == 0 ? 5000 : 8);
      adam.zero_grad();
      mean(tanh(layer(ones({rows, 1 + sizes() % 32, 4})))).backward();
      adam.step();
    }
  };
  const auto bytes_in_use = [] { return bytes_held() - memory_stats().cached_bytes; };

  empty_cache();
  train(20'000);
  const int64_t resident = resident_bytes();
  const int64_t in_use = bytes_in_use();
  train(80'000);
  // A byte lost in each step would come to 80,000.
  EXPECT_LT(bytes_in_use() - in_use, 64'000);
  // A size that comes up for the first time may still add its blocks to the caches.
  EXPECT_LT(resident_bytes() - resident, 16 * mib);
}

}  // namespace
}  // namespace weft::test
