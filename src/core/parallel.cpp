#include "core/parallel.h"

#include <atomic>
#include <exception>
#include <mutex>

#include "core/blocks.h"
#include "core/scoped_value.h"
#include "core/thread_state.h"
#include "core/workers.h"
#include "weft/core/threads.h"

namespace weft {
namespace {

/// One loop, cut into pieces. Each thread starts on its own run of them, so that it meets the same
/// data from one op to the next, and then helps the threads that are late or slow.
class Job {
 public:
  Job(int64_t count, int64_t grain, int threads, RangeBody body)
      : body_(body),
        count_(count),
        pieces_(threads * pieces_of_a_share(count / threads, grain)),
        shares_(static_cast<size_t>(threads)) {
    for (int thread = 0; thread < threads; ++thread) {
      shares_[thread].next.store(pieces_ * thread / threads, std::memory_order_relaxed);
      shares_[thread].end = pieces_ * (thread + 1) / threads;
    }
  }

  void work(int thread) {
    const ScopedValue no_nesting(thread_state.in_parallel_loop, true);
    for (size_t i = 0; i < shares_.size(); ++i) {
      Share& share = shares_[(thread + i) % shares_.size()];
      while (share.next.load(std::memory_order_relaxed) < share.end) {
        const int64_t piece = share.next.fetch_add(1, std::memory_order_relaxed);
        if (piece < share.end) run(piece);
      }
    }
  }

  void rethrow() const {
    if (error_) std::rethrow_exception(error_);
  }

 private:
  /// A piece that changes hands drags its data to another core's cache, in this op and again in the
  /// next. That costs more than it saves unless the piece is long, or its items are so large that
  /// they compute much more than they read.
  [[nodiscard]] static int64_t pieces_of_a_share(int64_t items, int64_t grain) {
    constexpr int64_t piece_grains = 64;
    constexpr int64_t most_pieces = 8;
    return std::clamp<int64_t>(grain == 1 ? items : items / grain / piece_grains, 1, most_pieces);
  }

  struct alignas(block_alignment) Share {
    std::atomic<int64_t> next;
    int64_t end;
  };

  [[nodiscard]] int64_t start_of(int64_t piece) const {
    return count_ / pieces_ * piece + count_ % pieces_ * piece / pieces_;
  }

  void run(int64_t piece) {
    try {
      body_(start_of(piece), start_of(piece + 1));
    } catch (...) {
      const std::lock_guard lock(error_mutex_);
      if (!error_ || piece < error_piece_) {
        error_ = std::current_exception();
        error_piece_ = piece;
      }
    }
  }

  RangeBody body_;
  int64_t count_;
  int64_t pieces_;
  Vector<Share> shares_;
  std::mutex error_mutex_;
  std::exception_ptr error_;
  int64_t error_piece_ = 0;
};

}  // namespace

void run_on_threads(int64_t count, int64_t grain, RangeBody body) {
  const int available = get_num_threads();
  if (available == 1) {
    body(0, count);
    return;
  }

  const int threads = static_cast<int>(std::min<int64_t>(available, count / grain));
  Job job(count, grain, threads, body);
  run_on_workers(available, threads, [&](int thread) { job.work(thread); });
  job.rethrow();
}

}  // namespace weft
