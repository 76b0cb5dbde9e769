#include "data/prefetcher.h"

#include <utility>

#include "weft/core/threads.h"

namespace weft::data {

Prefetcher::Prefetcher(Make make, int64_t count, int ahead)
    : make_(std::move(make)), ahead_(ahead), thread_([this, count, threads = get_num_threads()] {
        const ThreadLimit limit(threads);
        work(count);
      }) {}

Prefetcher::~Prefetcher() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

std::vector<Tensor> Prefetcher::take() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return !ready_.empty() || error_; });
  if (ready_.empty()) std::rethrow_exception(error_);
  std::vector<Tensor> batch = std::move(ready_.front());
  ready_.pop_front();
  changed_.notify_all();
  return batch;
}

void Prefetcher::work(int64_t count) {
  try {
    for (int64_t step = 0; step < count; ++step) {
      std::vector<Tensor> batch = make_(step);
      std::unique_lock lock(mutex_);
      ready_.push_back(std::move(batch));
      changed_.notify_all();
      changed_.wait(lock, [&] { return ready_.size() < ahead_ || stopping_; });
      if (stopping_) return;
    }
  } catch (...) {
    const std::lock_guard lock(mutex_);
    error_ = std::current_exception();
    changed_.notify_all();
  }
}

}  // namespace weft::data
