#include "core/fork.h"

namespace weft {
namespace {

constinit std::atomic<int> depth = 0;
[[maybe_unused]] const int counts_forks = pthread_atfork(nullptr, nullptr, [] { ++depth; });

}  // namespace

int fork_depth() { return depth.load(std::memory_order_relaxed); }

void ForkSafeMutex::lock() {
  const int here = fork_depth();
  while (holder_.exchange(here) == here) holder_.wait(here);
}

void ForkSafeMutex::unlock() {
  holder_ = nobody;
  holder_.notify_one();
}

}  // namespace weft
