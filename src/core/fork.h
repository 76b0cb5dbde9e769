#pragma once

#include <pthread.h>

#include <atomic>
#include <mutex>

// A forked child has only the thread that called `fork`, so a lock that another held would stay
// locked for ever. These are the two ways around that.
namespace weft {

/// How many forks lie between the process that loaded Weft and this one.
[[nodiscard]] int fork_depth();

/// A mutex that a child finds unlocked. It is for state that is usable at every instant.
class ForkSafeMutex {
 public:
  void lock();
  void unlock();

 private:
  static constexpr int nobody = -1;

  /// The `fork_depth()` of the process that locked it.
  std::atomic<int> holder_ = nobody;
};

/// Makes every `fork` wait for a global mutex, whose holders must take no other lock. Call it as
/// the library loads.
template <std::mutex& Mutex>
bool hold_across_fork() {
  const auto unlock = [] { Mutex.unlock(); };
  return pthread_atfork([] { Mutex.lock(); }, unlock, unlock) == 0;
}

}  // namespace weft
