#pragma once

#include <atomic>
#include <functional>
#include <thread>
#include <utility>

#include "weft/core/threads.h"

namespace weft::test {

/// Calls `set_num_threads`, and undoes it when the scope ends.
class ThreadCount {
 public:
  explicit ThreadCount(int count) { set_num_threads(count); }
  ~ThreadCount() { set_num_threads(previous_); }
  ThreadCount(const ThreadCount&) = delete;
  ThreadCount& operator=(const ThreadCount&) = delete;

 private:
  int previous_ = get_num_threads();
};

/// A thread that calls `work` again and again, from before the constructor returns until the scope
/// ends.
class BusyThread {
 public:
  explicit BusyThread(std::function<void()> work)
      : thread_([this, work = std::move(work)] {
          for (; !stopping_; ++rounds_) work();
        }) {
    while (rounds_ == 0) std::this_thread::yield();
  }
  ~BusyThread() {
    stopping_ = true;
    thread_.join();
  }
  BusyThread(const BusyThread&) = delete;
  BusyThread& operator=(const BusyThread&) = delete;

  [[nodiscard]] int rounds() const { return rounds_; }

 private:
  std::atomic<bool> stopping_ = false;
  std::atomic<int> rounds_ = 0;
  std::thread thread_;
};

}  // namespace weft::test
