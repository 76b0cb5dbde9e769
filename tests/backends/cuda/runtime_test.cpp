// Errors and memory in the CUDA plug-in.

#include <cmath>
#include <fstream>
#include <sstream>

#include "harness/input.h"
#include "support/expect.h"
#include "support/plug_in.h"

namespace weft::test {
namespace {

constexpr int64_t mib = 1 << 20;

class CudaRuntime : public testing::Test {
 protected:
  void SetUp() override { SKIP_ON_STAND_IN(); }

  void expect_still_works() const {
    EXPECT_EQ(sum(arange(5, {.device = gpu})).item<int64_t>(), 10);
  }

  const Device gpu = last_gpu();
  const DeviceScope scope{gpu};
};

TEST_F(CudaRuntime, ABadIndexIsThrownOnceByTheNextWait) {
  const Tensor x = ones({3, 4});
  const Tensor taken = index_select(x, 0, tensor({0, 3})) * 2;
  EXPECT_FAILS(taken.to(Device::cpu()), IndexError, "index_select", "index 3", "size 3", "cuda:");
  synchronize(gpu);

  // The alarm is ready for another.
  gather(x, 1, tensor({{-1}}));
  EXPECT_FAILS(synchronize(gpu), IndexError, "gather", "index -1", "size 4");
  expect_still_works();
}

TEST_F(CudaRuntime, EveryKernelThatTakesAnIndexChecksIt) {
  const Tensor x = ones({3, 4});
  const Tensor fine = tensor({0, 1});
  const auto expect_refused = [&](const Tensor& /*result*/, const char* op,
                                  const std::string& what) {
    EXPECT_FAILS(synchronize(gpu), IndexError, op, what);
  };
  for (const int64_t bad : {int64_t{4}, int64_t{-5}, int64_t{1} << 40, INT64_MIN}) {
    const Tensor index = tensor({int64_t{1}, bad});
    const std::string named = "index " + std::to_string(bad);
    const std::string label = "label " + std::to_string(bad) + " at position 1";
    expect_refused(index_select(x, 1, index), "index_select", named);
    expect_refused(x[{fine, index}], "", named);
    expect_refused(x[{index, fine}], "", named);
    expect_refused(index_add(x, 1, index, ones({3, 2})), "index_add", named);
    expect_refused(index_add(x.to(int64), 1, index, ones({3, 2}).to(int64)), "index_add", named);
    expect_refused(scatter(x, 1, index.unsqueeze(1), 7), "scatter", named);
    expect_refused(one_hot(index, 4), "one_hot", label);
    expect_refused(cross_entropy(ones({2, 4}), index), "cross_entropy", label);
  }
  expect_still_works();
}

TEST_F(CudaRuntime, AWriteWithABadIndexChangesNothing) {
  const Tensor x = arange(4);
  for (const Tensor& index : {tensor({0, 9, 1}), tensor({9})}) {
    x.set({index}, -1);
    EXPECT_FAILS(synchronize(gpu), IndexError, "index 9");
    EXPECT_IDENTICAL(x, arange(4));
  }
}

TEST_F(CudaRuntime, ABadLabelGivesANanLossAndItsRowNoGradient) {
  const Tensor logits = zeros({2, 2}, {.requires_grad = true});
  const Tensor loss = cross_entropy(logits, tensor({0, 2}));
  loss.backward();
  EXPECT_FAILS(loss.item<float>(), IndexError, "label 2");
  EXPECT_TRUE(std::isnan(loss.item<float>()));
  EXPECT_IDENTICAL(logits.grad(), tensor({{-0.25, 0.25}, {0.0, 0.0}}));
}

TEST_F(CudaRuntime, ATrainingStepNeverWaits) {
  nn::Conv2d conv(1, 2, 3);
  nn::Linear head(18, 10);
  std::vector<Tensor> parameters = conv.parameters();
  for (const Tensor& parameter : head.parameters()) parameters.push_back(parameter);
  optim::Adam adam(parameters);

  // Any wait would throw this.
  one_hot(tensor({5}), 2);
  for (int step = 0; step < 2; ++step) {
    const Tensor images = to_unit_float(example("[4,1,8,8]:u8:0..256").to(gpu));
    adam.zero_grad();
    const Tensor logits = head(max_pool2d(relu(conv(images)), 2).flatten(1));
    cross_entropy(logits, example("[4]:i64:0..10").to(gpu)).backward();
    adam.step();
  }
  EXPECT_FAILS(synchronize(gpu), IndexError, "one_hot");
}

TEST_F(CudaRuntime, OutOfMemoryCanBeRecoveredFrom) {
  const Tensor kept = full(3, 2.0);
  const int64_t before = memory_stats(gpu).allocated_bytes;
  EXPECT_FAILS(empty(int64_t{1} << 40), OutOfMemory, "out of memory on cuda:", "4398046511104");
  // The result would fit, but not the kernel's scratch.
  EXPECT_FAILS(topk(kept[0].expand(int64_t{1} << 38), 1), OutOfMemory, "out of memory on cuda:");
  EXPECT_EQ(memory_stats(gpu).allocated_bytes, before);
  EXPECT_IDENTICAL(kept * 2, full(3, 4.0));
}

TEST_F(CudaRuntime, AReductionPastTheLargestGridIsRefused) {
  EXPECT_FAILS(sum(ones({}).expand(int64_t{1} << 50)), ShapeError, "1125899906842624", "cuda:");
  expect_still_works();
}

TEST_F(CudaRuntime, TheCacheIsCountedLimitedAndEmptied) {
  // A card's pool grows and shrinks in chunks of tens of megabytes.
  const int64_t size = uses_emulator() ? mib : 512 * mib;
  const auto make_and_free = [&] {
    empty(size, {.dtype = uint8});
    synchronize(gpu);
    return memory_stats(gpu).cached_bytes;
  };
  EXPECT_GE(make_and_free(), size);
  // To empty it would not help.
  EXPECT_THROW(empty(int64_t{1} << 40), OutOfMemory);
  EXPECT_GE(memory_stats(gpu).cached_bytes, size);
  empty_cache(gpu);
  EXPECT_LT(memory_stats(gpu).cached_bytes, size / 2);

  set_cache_limit(0, gpu);
  EXPECT_LT(make_and_free(), size / 2);
  set_cache_limit(std::nullopt, gpu);
  EXPECT_GE(make_and_free(), size);
  empty_cache(gpu);
}

TEST_F(CudaRuntime, AFreedBlockIsTakenAgainWhileKernelsStillUseIt) {
  Tensor first = full(1000, 1.0);
  const void* const block = std::as_const(first).data<float>();
  const Tensor doubled = first * 2;
  first = {};
  const Tensor second = full(1000, 5.0);
  EXPECT_EQ(second.data<float>(), block);
  EXPECT_EQ(sum(doubled + second).item<float>(), 7000);
}

TEST_F(CudaRuntime, AnUploadIsOfTheValuesAtTheCall) {
  // The second is several pieces of staging long. The first outnumbers the blocks of its size.
  for (const auto& [size, count] : {std::pair<int64_t, int>{10, 300}, {9 * mib + 1, 2}}) {
    const Tensor host = zeros(size, {.dtype = uint8, .device = Device::cpu()});
    std::vector<Tensor> uploads;
    uploads.reserve(count);
    for (int i = 0; i < count; ++i) uploads.push_back(host.fill_(i % 200).to(gpu));
    for (int i = 0; i < count; ++i) {
      EXPECT_EQ(sum(uploads[i].to(Device::cpu()) != i % 200).item<int64_t>(), 0) << i;
    }
  }
}

TEST_F(CudaRuntime, ACopyBetweenGpusIsOrderedWithTheWorkOnBoth) {
  SKIP_UNLESS_TWO_GPUS();
  const Tensor source = arange(1000) * 2;
  const Tensor copy = source.to(Device::cuda(0));
  source.fill_(-1);
  synchronize(gpu);
  EXPECT_IDENTICAL(copy, arange(0, 2000, 2));
}

TEST_F(CudaRuntime, SaysWhyAGpuCannotBeUsed) {
  if (!uses_emulator()) {
    expect_no_cuda("CUDA_VISIBLE_DEVICES", "", "cuda:0.*finds no GPU");
    return;
  }
  expect_no_cuda("WEFT_EMULATOR_FAULT", "no-gpu", "cuda:0.*finds no GPU");
  expect_no_cuda("WEFT_EMULATOR_FAULT", "old-gpu", "capability 8.0.*needs 9.0.*ARCHITECTURES=80");
}

/// With the real plug-in, whatever the others run on.
TEST(CudaWithoutADriver, TheSameProgramRunsOnTheCpuAndSaysWhy) {
  if (!std::ifstream(WEFT_LIBRARY_DIR "/libweft_cuda.so")) {
    GTEST_SKIP() << "this build has no real CUDA plug-in";
  }
  if (std::ifstream("/proc/driver/nvidia/version") || std::ifstream("/dev/nvidiactl")) {
    GTEST_SKIP() << "this machine has an NVIDIA driver";
  }
  expect_no_cuda("WEFT_PLUGIN_DIR", WEFT_LIBRARY_DIR, "cuda:0: this machine has no NVIDIA driver");
}

TEST_F(CudaRuntime, NvidiasLibrariesLoadOnlyWhenAnOpNeedsThem) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto check_libraries = [&] {
    expect_still_works();
    std::ostringstream maps;
    maps << std::ifstream("/proc/self/maps").rdbuf();
    const auto has = [&](const char* name) { return maps.str().find(name) != std::string::npos; };
    std::_Exit(has("libweft_cuda") && !has("libcublas") && !has("libcudnn") ? 0 : 1);
  };
  EXPECT_EXIT(check_libraries(), testing::ExitedWithCode(0), "");
}

TEST(CudaSettings, AreOptIn) {
  EXPECT_FALSE(is_tf32_allowed());
  EXPECT_TRUE(are_deterministic_algorithms_enabled());
  set_allow_tf32(true);
  use_deterministic_algorithms(false);
  EXPECT_TRUE(is_tf32_allowed());
  EXPECT_FALSE(are_deterministic_algorithms_enabled());
  set_allow_tf32(false);
  use_deterministic_algorithms(true);
}

}  // namespace
}  // namespace weft::test
