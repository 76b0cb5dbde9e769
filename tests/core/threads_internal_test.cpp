#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cfenv>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <set>
#include <thread>

#include "core/parallel.h"
#include "core/threads.h"
#include "support/expect.h"
#include "support/temp_dir.h"

namespace weft::test {
namespace {

class Threads : public testing::Test {
  void SetUp() override { set_num_threads(3); }
};

/// Runs a loop whose ranges wait until `expected` threads have joined it, and counts the threads.
size_t threads_in_a_loop(size_t expected, FunctionRef<void()> on_each = [] {}) {
  std::mutex mutex;
  std::condition_variable joined;
  std::set<std::thread::id> ids;
  const auto give_up = std::chrono::steady_clock::now() + std::chrono::seconds(30);
  parallel_for(64, 1, [&](int64_t /*begin*/, int64_t /*end*/) {
    std::unique_lock lock(mutex);
    on_each();
    ids.insert(std::this_thread::get_id());
    joined.notify_all();
    joined.wait_until(lock, give_up, [&] { return ids.size() >= expected; });
  });
  return ids.size();
}

TEST_F(Threads, AsManyRunAsWereAskedFor) {
  for (const int count : {1, 2, 3, 5}) {
    set_num_threads(count);
    EXPECT_EQ(threads_in_a_loop(count), static_cast<size_t>(count));
  }
  EXPECT_FAILS(set_num_threads(0), Error, "set_num_threads", "0");
}

TEST_F(Threads, ALimitOnlyLowersAndBelongsToItsThread) {
  {
    const ThreadLimit two(2);
    const ThreadLimit eight(8);
    EXPECT_EQ(get_num_threads(), 2);
    EXPECT_EQ(threads_in_a_loop(2), 2U);
    std::thread([] { EXPECT_EQ(get_num_threads(), 3); }).join();
  }
  EXPECT_EQ(get_num_threads(), 3);
}

TEST_F(Threads, RangesCoverEachItemOnceAndKeepTheGrain) {
  for (const int64_t grain : {1, 7}) {
    for (const int64_t count : {0, 1, 2, 5, 13, 14, 25, 1000, 1009}) {
      std::vector<std::atomic<int>> visits(count);
      parallel_for(count, grain, [&](int64_t begin, int64_t end) {
        EXPECT_GE(end - begin, std::min(count, grain));
        for (int64_t i = begin; i < end; ++i) ++visits[i];
      });
      for (const int times : visits) EXPECT_EQ(times, 1);
    }
  }
}

TEST_F(Threads, LargeItemsAreHandedOutOneByOne) {
  parallel_for(12, 1, [](int64_t begin, int64_t end) { EXPECT_EQ(end - begin, 1); });
}

TEST_F(Threads, ALoopInsideALoopIsSerial) {
  threads_in_a_loop(3, [] { EXPECT_EQ(threads_in_a_loop(1), 1U); });
}

TEST_F(Threads, TheEarliestErrorIsThrown) {
  const auto body = [](int64_t /*begin*/, int64_t end) {
    if (end > 500) throw IndexError(end < 560 ? "earliest" : "later");
  };
  EXPECT_FAILS(parallel_for(1000, 1, body), IndexError, "earliest");
}

TEST_F(Threads, WorkersRoundAsTheCallerDoes) {
  threads_in_a_loop(3);
  std::fesetround(FE_UPWARD);
  threads_in_a_loop(3, [] { EXPECT_EQ(std::fegetround(), FE_UPWARD); });
  std::fesetround(FE_TONEAREST);
}

TEST_F(Threads, AForkedChildStillComputes) {
  ASSERT_EQ(threads_in_a_loop(3), 3U);
  const pid_t child = fork();
  ASSERT_NE(child, -1);
  if (child == 0) {
    alarm(60);  // Ends a child that hangs.
    _exit(sum(ones(1 << 20) + 1).item<int>() == 2 << 20 ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST(Cgroup, TheTightestQuotaOnThePathIsRoundedUp) {
  const TempDir root;
  root.write("cpu.max", "max 100000\n");
  root.write("pod/cpu.max", "250000 100000\n");
  root.write("pod/loose/cpu.max", "800000 100000\n");
  root.write("pod/tight/cpu.max", "5000 100000\n");
  EXPECT_EQ(cgroup_cores(root.path(), "/"), std::nullopt);
  EXPECT_EQ(cgroup_cores(root.path(), "/pod/loose"), 3);
  EXPECT_EQ(cgroup_cores(root.path(), "/pod/tight"), 1);
  EXPECT_EQ(cgroup_cores(root.path(), "/pod/not/mounted"), 3);
}

TEST(Cgroup, VersionOneHasTwoFiles) {
  const TempDir root;
  root.write("cpu.cfs_period_us", "100000\n");
  root.write("cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(cgroup_cores(root.path(), "/job"), std::nullopt);
  root.write("cpu.cfs_quota_us", "200000\n");
  EXPECT_EQ(cgroup_cores(root.path(), "/job"), 2);
}

}  // namespace
}  // namespace weft::test
