// The only file that sees oneTBB. ThreadSanitizer cannot see how TBB's own binary orders its
// threads, so this file is not instrumented, and tells it where a loop forks and joins.

#include "core/workers.h"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <atomic>
#include <memory>
#include <optional>

#include "core/fork.h"
#include "core/thread_state.h"

#ifdef WEFT_THREAD_SANITIZER
#include <sanitizer/tsan_interface.h>
#endif

namespace weft {
namespace {

/// What a thread did before `leave` is ordered before what another does after `arrive`.
struct HandOver {
#ifdef WEFT_THREAD_SANITIZER
  void leave() { __tsan_release(this); }
  void arrive() { __tsan_acquire(this); }
#else
  void leave() {}
  void arrive() {}
#endif
};

constexpr int never = -1;
/// The `fork_depth()` at which workers were first used.
constinit std::atomic<int> started_at = never;

/// A calling thread's claim on TBB's workers. Each caller has its own, so none waits for another.
struct Team {
  explicit Team(int threads) : size(threads), arena(threads) {
    // Lift TBB's limit only when it is too low: it binds the host program too.
    if (threads > tbb::info::default_concurrency()) {
      allowance.emplace(tbb::global_control::max_allowed_parallelism, threads);
    }
  }

  int size;
  std::optional<tbb::global_control> allowance;
  tbb::task_arena arena;
};

tbb::task_arena& arena_of_size(int threads) {
  struct Slot {
    std::unique_ptr<Team> team;
    ~Slot() {
      // Ops in later destructors of this thread run serially.
      thread_state.thread_limit = 1;
      // A worker may have held one of TBB's locks at the fork.
      if (workers_are_lost()) static_cast<void>(team.release());
    }
  };
  static thread_local Slot slot;
  if (!slot.team || slot.team->size != threads) {
    started_at = fork_depth();
    slot.team = std::make_unique<Team>(threads);
  }
  return slot.team->arena;
}

}  // namespace

void run_on_workers(int team_size, int count, FunctionRef<void(int)> task) {
  tbb::task_arena& arena = arena_of_size(team_size);
  tbb::task_group_context context(tbb::task_group_context::isolated,
                                  tbb::task_group_context::fp_settings);
  HandOver start;
  HandOver finish;
  const auto run = [&](int index) {
    start.arrive();
    task(index);
    finish.leave();
  };
  start.leave();
  arena.execute([&] { tbb::parallel_for(0, count, run, tbb::static_partitioner{}, context); });
  finish.arrive();
}

bool workers_are_lost() {
  const int depth = started_at.load(std::memory_order_relaxed);
  return depth != never && depth != fork_depth();
}

}  // namespace weft
