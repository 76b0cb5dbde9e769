#pragma once

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "weft/core/tensor.h"

namespace weft::data {

/// Makes batches 0 to `count - 1` on a thread of its own, at most `ahead` before they are taken.
class Prefetcher {
 public:
  using Make = std::function<std::vector<Tensor>(int64_t step)>;

  Prefetcher(Make make, int64_t count, int ahead);
  /// Waits only for the batch that is being made.
  ~Prefetcher();
  Prefetcher(const Prefetcher&) = delete;
  Prefetcher& operator=(const Prefetcher&) = delete;

  /// The next batch, or the exception that making it threw.
  [[nodiscard]] std::vector<Tensor> take();

 private:
  void work(int64_t count);

  Make make_;
  size_t ahead_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::vector<Tensor>> ready_;
  std::exception_ptr error_;
  bool stopping_ = false;

  std::thread thread_;
};

}  // namespace weft::data
