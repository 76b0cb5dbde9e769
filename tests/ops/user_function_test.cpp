#include <condition_variable>
#include <mutex>
#include <set>
#include <thread>

#include "support/expect.h"

namespace weft::test {
namespace {

TEST(UserFunction, BroadcastsStridedInputsOfMixedDtypes) {
  const Tensor rows = tensor({{1, 4}, {2, 5}, {3, 6}}, {.dtype = uint8}).transpose(0, 1);
  const Tensor result =
      elementwise([](int32_t a, float b, bool keep) { return keep ? 0.5 * a + b : -1; }, rows,
                  tensor({{10.0}, {20.0}}), tensor({true, false, true}));
  EXPECT_IDENTICAL(result, tensor({{10.5, -1, 11.5}, {22, -1, 23}}, {.dtype = float64}));
}

TEST(UserFunction, AutoParametersFollowTheInputs) {
  const auto halve = [](auto x) { return x / 2; };
  EXPECT_IDENTICAL(elementwise(halve, tensor({3.0})), tensor({1.5}));
  EXPECT_IDENTICAL(elementwise(halve, tensor(3, {.dtype = float64})),
                   tensor(1.5, {.dtype = float64}));
  EXPECT_FAILS(elementwise(halve, arange(3)), DTypeError, "int64", "name their types");
}

TEST(UserFunction, CoversEveryElementOfALargeTensorOnSeveralThreads) {
  const int threads = get_num_threads();
  set_num_threads(3);
  std::mutex mutex;
  std::condition_variable joined;
  std::set<std::thread::id> seen;
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(30);
  const auto square = [&](int64_t i) {
    if (i % 1024 == 0) {
      // The first thread waits for a second, so that it cannot take all the work on a busy machine.
      std::unique_lock lock(mutex);
      seen.insert(std::this_thread::get_id());
      joined.notify_all();
      joined.wait_until(lock, deadline, [&] { return seen.size() > 1; });
    }
    return i * i;
  };
  const Tensor x = arange(300'007);
  EXPECT_IDENTICAL(elementwise(square, x), x * x);
  EXPECT_GT(seen.size(), 1U);
  set_num_threads(threads);
}

TEST(UserFunction, PassesOnAnException) {
  const auto picky = [](int64_t i) { return i < 70'000 ? i : throw IndexError("too large"); };
  EXPECT_FAILS(elementwise(picky, arange(100'000)), IndexError, "too large");
}

TEST(UserFunction, InfersOnMetaAndRefusesWhatItCannotDo) {
  const auto add = [](float a, float b) { return a + b; };
  const Tensor meta = empty({2, 1}, {.device = Device::meta()});
  EXPECT_EQ(elementwise(add, meta, meta.transpose(0, 1)).shape(), (Shape{2, 2}));
  const Tensor on_device = ones(2, {.device = Device::cuda()});
  EXPECT_FAILS(elementwise(add, on_device, on_device), DeviceError, "cuda:0");
  EXPECT_FAILS(elementwise(add, ones(2), ones(3)), ShapeError, "elementwise", "[2]", "[3]");
  EXPECT_FAILS(elementwise(add, ones(2), ones(2, {.requires_grad = true})), AutogradError,
               "input 1");
}

}  // namespace
}  // namespace weft::test
