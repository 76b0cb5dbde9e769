// Many threads in Weft at once. `./run races` runs these under ThreadSanitizer.

#include <latch>

#include "support/expect.h"
#include "support/temp_dir.h"
#include "support/threads.h"

namespace weft::test {
namespace {

constexpr int thread_count = 8;

class Races : public testing::Test {
 protected:
  /// What `work(thread)` gives on each of the threads, which start together.
  static std::array<Tensor, thread_count> on_each_thread(FunctionRef<Tensor(int)> work) {
    std::array<Tensor, thread_count> results;
    std::latch start(thread_count);
    std::vector<std::thread> threads;
    threads.reserve(thread_count);
    for (int i = 0; i < thread_count; ++i) {
      threads.emplace_back([&, i] {
        // Half of them share out their ops, and half keep large blocks to themselves.
        const ThreadLimit limit(i % 2 == 0 ? 3 : 1);
        start.arrive_and_wait();
        results[i] = work(i);
      });
    }
    for (std::thread& thread : threads) thread.join();
    return results;
  }

 private:
  ThreadCount workers_{3};
};

/// It has both kinds of convolution, and takes [N, 3, 18, 18].
nn::Sequential classifier() {
  return {nn::Conv2d(3, 16, 3),     nn::BatchNorm2d(16), nn::ReLU(),    nn::Conv2d(16, 16, 3),
          nn::MaxPool2d(2),         nn::GELU(),          nn::Flatten(), nn::Linear(16 * 7 * 7, 40),
          nn::LayerNorm(Shape{40}), nn::Linear(40, 10)};
}

TEST_F(Races, EightThreadsShareAFrozenModel) {
  const Tensor images = randn({12, 3, 18, 18}).freeze();
  // A weight is packed at its second use, so each round has a new model to race over.
  for (int round = 0; round < 2; ++round) {
    nn::Sequential model = classifier();
    nn::LSTM lstm(10, 32);
    const auto infer = [&] { return lstm(model(images).view({2, 6, 10})).output; };
    model.eval();
    const Tensor expected = infer().detach();
    model.freeze();
    lstm.freeze();

    const auto results =
        on_each_thread([&](int /*thread*/) { return stack({infer(), infer(), infer()}); });
    for (const Tensor& result : results)
      EXPECT_CLOSE(result, stack({expected, expected, expected}));
    for (const Tensor& result : results) EXPECT_IDENTICAL(result, results[0]);
  }
}

TEST_F(Races, EightThreadsTrainTheirOwn) {
  const TempDir folder;
  const data::TensorDataset examples({randn({16, 3, 18, 18}), randint(10, Shape{16})});
  const nn::Sequential original = classifier();
  const auto train = [&](int thread) {
    // Building it draws from the default generator, as the other threads do.
    nn::Sequential model = classifier();
    model.load_state_dict(original.state_dict());
    optim::Adam adam(model.parameters());
    Generator noise(0);
    data::Loader loader(examples, 8,
                        {.shuffle = true,
                         .transforms = {data::random_horizontal_flip()},
                         .prefetch = thread / 4,
                         .seed = 0});
    const TrainingState state{{"model", model}, {"adam", adam}, {"noise", noise}};
    const std::string path = folder / (std::to_string(thread) + ".safetensors");
    for (const auto& batch : loader) {
      adam.zero_grad();
      const auto noisy = [&](const Tensor& x) {
        return model(x + randn_like(x, {.generator = &noise}));
      };
      cross_entropy(checkpoint(noisy, batch[0]), batch[1]).backward();
      adam.step();
      save_checkpoint(state, path);
      load_checkpoint(state, path);
    }
    return model.parameters().front().detach();
  };

  const Tensor alone = train(0);
  EXPECT_FALSE(identical(alone, original.parameters().front()));
  for (const Tensor& weight : on_each_thread(train)) EXPECT_IDENTICAL(weight, alone);
}

TEST_F(Races, EightThreadsShareARetainedGraph) {
  const Tensor x = arange(4.0).requires_grad_();
  std::atomic<int> runs = 0;
  const auto cube = [&](const Tensor& in) {
    ++runs;
    // The other threads arrive while it runs again.
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
    return in * in * in;
  };
  const Tensor y = sum(checkpoint(cube, x));
  on_each_thread([&](int /*thread*/) {
    y.backward({.retain_graph = true});
    return Tensor();
  });
  EXPECT_IDENTICAL(x.grad(), tensor({0.0, 3.0, 12.0, 27.0}) * thread_count);
  EXPECT_EQ(runs, 2);
}

#ifdef __SANITIZE_THREAD__
/// Two pieces of one loop, each of which waits for the other to begin, write one variable.
void race_between_workers() {
  std::atomic<int> begun = 0;
  int64_t unguarded = 0;
  data::collate(arange(2), [&](int64_t index) {
    begun.fetch_add(1, std::memory_order_relaxed);
    while (begun.load(std::memory_order_relaxed) < 2) std::this_thread::yield();
    unguarded += index;
    return std::vector{ones(1)};
  });
}

TEST_F(Races, OneBetweenWorkersIsReported) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_DEATH(race_between_workers(), "ThreadSanitizer: data race");
}
#endif

}  // namespace
}  // namespace weft::test
