// What an audio callback needs: a streaming step that neither allocates nor waits.

#include <mutex>
#include <shared_mutex>

#include "robustness/interposer.h"
#include "robustness/training.h"
#include "support/expect.h"
#include "support/threads.h"

namespace weft::test {
namespace {

constexpr int warm_up_calls = 4;

class RealTime : public testing::Test {
 protected:
  /// Runs `step` until both trainers have got further, and expects it to call nothing.
  void expect_quiet(FunctionRef<void()> step) {
    const ThreadLimit alone(1);
    for (int call = 0; call < warm_up_calls; ++call) step();
    const int trained = trainer_.rounds();
    const int emptied = emptier_.rounds();
    const Calls calls = calls_during([&] {
      for (int call = 0; call < 3 || trainer_.rounds() == trained || emptier_.rounds() == emptied;
           ++call) {
        step();
      }
    });
    EXPECT_EQ(calls.heap, 0);
    EXPECT_EQ(calls.mapping, 0);
    EXPECT_EQ(calls.locking, 0);
  }

  /// `block` is [frames, channels, features]: it is read where it lies, and the result copied out.
  void expect_quiet_stream(nn::LSTM lstm, const Shape& block, DType dtype = float32) {
    SCOPED_TRACE(to_string(lstm) + " on " + to_string(block) + ' ' + to_string(dtype));
    lstm.to(dtype);
    lstm.freeze();
    const std::vector<float> samples(block[0] * block[1] * block[2], 0.5F);
    const Tensor played = empty({block[0], block[1]});
    nn::LSTMState state;
    expect_quiet([&] {
      auto [output, next] = lstm(borrow(samples.data(), block).to(dtype), std::move(state));
      played.copy_(output[{ellipsis, 0}]);
      state = std::move(next);
    });
  }

 private:
  BusyThread trainer_{train_briefly};
  /// It takes away whatever the stream leaves in the shared cache.
  BusyThread emptier_{[] {
    train_briefly();
    empty_cache();
  }};
};

TEST_F(RealTime, AFrozenLstmNeitherAllocatesNorLocks) {
  for (const int64_t hidden : {16, 128, 512}) {
    expect_quiet_stream(nn::LSTM(8, hidden), {1, 1, 8});
  }
  expect_quiet_stream(nn::LSTM(8, 32, {.num_layers = 2, .proj_size = 16}), {64, 2, 8});
  // These have blocks of over 256 KiB: the gates of all frames, and the widened weights.
  expect_quiet_stream(nn::LSTM(40, 512), {8, 8, 40});
  expect_quiet_stream(nn::LSTM(40, 256), {1, 1, 40}, bfloat16);
}

TEST_F(RealTime, NorDoesAFrozenCell) {
  for (const auto& [hidden, batch] : {std::pair(16, 1), std::pair(512, 1), std::pair(512, 40)}) {
    SCOPED_TRACE(hidden);
    nn::LSTMCell cell(40, hidden);
    cell.freeze();
    const Tensor frame = randn({batch, 40});
    nn::LSTMState state;
    expect_quiet([&] { state = cell(frame, std::move(state)); });
  }
}

TEST_F(RealTime, ACacheThatIsFullOfOtherSizesMakesRoom) {
  empty_cache();
  {
    std::vector<Tensor> earlier_work(20'000);
    for (Tensor& block : earlier_work) block = empty(256);
  }
  expect_quiet_stream(nn::LSTM(8, 64), {16, 1, 8});
}

TEST(Interposer, SeesEachKindOfCall) {
  const Tensor tensor_on_the_heap = ones(3);
  EXPECT_GT(calls_during([&] { tensor_on_the_heap.to_vector<float>(); }).heap, 0);
  EXPECT_GT(calls_during([] { SharedTensor(ones(3)).read(); }).locking, 0);
  std::shared_mutex shared;
  EXPECT_EQ(calls_during([&] { const std::shared_lock lock(shared); }).locking, 1);

  // From inside the library: a new block of each kind, and then the shared cache's lock alone.
  empty_cache();
  EXPECT_GT(calls_during([] { empty(1000); }).heap, 0);
  EXPECT_GT(calls_during([] { empty(1 << 20); }).mapping, 0);
  const Calls reuse = calls_during([] { empty(1 << 20); });
  EXPECT_EQ(reuse.heap + reuse.mapping, 0);
  EXPECT_GT(reuse.locking, 0);
}

}  // namespace
}  // namespace weft::test
