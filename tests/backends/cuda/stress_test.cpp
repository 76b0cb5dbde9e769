// The CUDA plug-in under many threads, in a forked child, and when memory runs out.

#include <sys/wait.h>
#include <unistd.h>

#include <barrier>
#include <thread>

#include "emulator/controls.h"
#include "harness/input.h"
#include "support/expect.h"
#include "support/plug_in.h"

namespace weft::test {
namespace {

/// The weights after some steps that use both libraries, scratch, staging and every kind of index.
Tensor trained(Device gpu, uint64_t seed, int steps) {
  const auto drawn = [&](std::string_view sample) { return example(sample, seed).to(gpu); };
  std::vector<Tensor> weights{drawn("[2,1,3,3]"), drawn("[5,8]"), drawn("[3,8]")};
  for (const Tensor& weight : weights) weight.requires_grad_();
  optim::Adam adam(weights);
  for (int step = 0; step < steps; ++step) {
    const Tensor images = max_pool2d(conv2d(drawn("[4,1,6,6]"), weights[0]), 2);
    const Tensor tokens = index_select(weights[1], 0, drawn("[4]:i64:0..5"));
    const Tensor x = (images.flatten(1) + tokens).view({1, 1, 4, 8});
    const Tensor attended = scaled_dot_product_attention(x, x, x).view({4, 8});
    adam.zero_grad();
    cross_entropy(linear(attended, weights[2]), drawn("[4]:i64:0..3")).backward();
    adam.step();
  }
  for (Tensor& weight : weights) weight = weight.detach().flatten();
  return cat(weights).to(Device::cpu());
}

void on_threads(int count, FunctionRef<void(int)> work) {
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int t = 0; t < count; ++t) threads.emplace_back(work, t);
}

class CudaThreads : public testing::Test {
 protected:
  void SetUp() override { SKIP_ON_STAND_IN(); }

  /// Queues a kernel for which the labels below 2 are good.
  void use_label(int label) const { one_hot(tensor({label}, {.device = gpu}), 2); }
  void expect_thrown(int label) const {
    EXPECT_FAILS(synchronize(gpu), IndexError, "label " + std::to_string(label) + " at");
  }

  const Device gpu = last_gpu();
};

TEST_F(CudaThreads, EightOnOneGpuGetTheBitsThatEachGetsAlone) {
  std::array<Tensor, 8> results;
  std::barrier start(results.size());
  on_threads(results.size(), [&](int t) {
    start.arrive_and_wait();
    results[t] = trained(gpu, t, 3);
  });
  for (size_t t = 0; t < results.size(); ++t) EXPECT_IDENTICAL(results[t], trained(gpu, t, 3));
}

TEST_F(CudaThreads, ShareTheDevices) {
  std::array<int64_t, 4> totals{};
  on_threads(totals.size(), [&](int t) {
    const Device device = Device::cuda(t % cuda_device_count());
    for (int i = 0; i < 20; ++i) {
      totals[t] += sum(sort(arange(100).to(device) * t).values).item<int64_t>();
    }
  });
  EXPECT_EQ(totals, (std::array<int64_t, 4>{0, 99'000, 198'000, 297'000}));
}

TEST_F(CudaThreads, EachGetsItsOwnBadIndexAndNoOther) {
  // More than the plug-in makes room for at first.
  constexpr int count = 40;
  std::barrier turn(count);
  on_threads(count, [&](int t) {
    const bool errs = t % 2 == 1;
    synchronize(gpu);
    use_label(errs ? 100 + t : 0);
    turn.arrive_and_wait();
    if (!errs) synchronize(gpu);
    turn.arrive_and_wait();
    if (errs) expect_thrown(100 + t);
  });
  synchronize(gpu);
}

TEST_F(CudaThreads, TheBadIndexOfOneThatHasEndedGoesToTheNextWait) {
  for (const int label : {7, 8}) {
    on_threads(1, [&](int /*t*/) {
      synchronize(gpu);
      use_label(0);
    });
    on_threads(1, [&](int /*t*/) {
      synchronize(gpu);
      use_label(label);
    });
    expect_thrown(label);
  }
  synchronize(gpu);
}

TEST_F(CudaThreads, TheBadIndicesOfOneThatHasNeverWaitedGoToOthersToo) {
  std::barrier turn(2);
  const std::jthread producer([&] {
    for (const int label : {7, 8}) {
      use_label(label);
      turn.arrive_and_wait();
      turn.arrive_and_wait();
    }
    expect_thrown(8);
  });
  for (const int label : {7, 8}) {
    turn.arrive_and_wait();
    expect_thrown(label);
    synchronize(gpu);
    turn.arrive_and_wait();
  }
}

using CudaFork = CudaThreads;

TEST_F(CudaFork, AChildIsRefusedTheGpuAndGoesOnOnTheCpu) {
  Tensor pinned = pin_memory(ones(3));
  Tensor uploaded = pinned.to(gpu);
  const pid_t child = fork();
  if (child == 0) {
    alarm(20);
    const bool refused = fails([&] { sum(uploaded); }, typeid(DeviceError), {"cuda:", "fork"}) &&
                         fails([] { pin_memory(ones(1)); }, typeid(DeviceError), {"fork"});
    // What a card's driver leaves of pinned memory in a child is its own affair.
    if (uses_emulator()) pinned.fill_(2);
    uploaded = pinned = Tensor();
    std::_Exit(refused && sum(ones(3)).item<float>() == 3 ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_IDENTICAL(uploaded, ones(3));
}

class CudaAllocations : public testing::Test {
 protected:
  void SetUp() override {
    if (!uses_emulator()) GTEST_SKIP() << "only the emulator can count blocks, and refuse them";
  }

  /// Whether `work` gets by with `count` blocks. If not, it has to throw `OutOfMemory`.
  static bool gets_by_with(int64_t count, FunctionRef<void()> work) {
    const auto allow = reinterpret_cast<decltype(&emulator_allow_allocations)>(
        emulated_function("emulator_allow_allocations"));
    bool done = true;
    allow(count);
    try {
      work();
    } catch (const OutOfMemory&) {
      done = false;
    }
    allow(INT64_MAX);
    return done;
  }

  static int64_t allocated_bytes() {
    return reinterpret_cast<decltype(&emulator_allocated_bytes)>(
        emulated_function("emulator_allocated_bytes"))();
  }
  [[nodiscard]] int64_t uncached_bytes() const {
    empty_cache(gpu);
    return allocated_bytes();
  }

  const Device gpu = last_gpu();
};

TEST_F(CudaAllocations, AnyOfATrainingStepMayFailAndNothingLeaks) {
  const FreshGpuBlocks fresh_blocks;
  const Tensor expected = trained(gpu, 0, 1);
  const int64_t before = uncached_bytes();
  Tensor result;
  int64_t count = 0;
  for (; !gets_by_with(count, [&] { result = trained(gpu, 0, 1); }); ++count) {
    ASSERT_EQ(uncached_bytes(), before) << "after " << count << " blocks";
  }
  EXPECT_GT(count, 30);
  EXPECT_IDENTICAL(result, expected);
}

TEST_F(CudaAllocations, ADeviceThatFailedToStartLeaksNothingAndStartsLater) {
  // In a new process, where it has not started yet.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto start = [&] {
    int64_t count = 0;
    for (; !gets_by_with(count, [&] { synchronize(gpu); }); ++count) {
      if (allocated_bytes() != 0) std::_Exit(1);
    }
    std::_Exit(count > 1 && sum(ones(3, {.device = gpu})).item<float>() == 3 ? 0 : 2);
  };
  EXPECT_EXIT(start(), testing::ExitedWithCode(0), "");
}

TEST_F(CudaAllocations, APinnedBlockIsAtMostAQuarterLargerThanItsTensor) {
  for (const int64_t size : {4097, 600'000, (4 << 20) + 1}) {
    const int64_t before = uncached_bytes();
    const Tensor pinned = pin_memory(empty(size, {.dtype = uint8}));
    EXPECT_GE(allocated_bytes() - before, size);
    EXPECT_LE(allocated_bytes() - before, size + size / 4);
  }
}

}  // namespace
}  // namespace weft::test
