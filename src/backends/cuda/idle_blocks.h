#pragma once

#include <cstddef>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "backends/cuda/runtime.h"

namespace weft::cuda {

/// Released blocks of one stream's pool, kept by their exact size. A loop asks for the same sizes
/// again and again, and a trip to the driver and back costs about as much as a launch.
class IdleBlocks {
 public:
  explicit IdleBlocks(cudaStream_t stream) : stream_(stream) {}

  /// Null if there is none of this size.
  [[nodiscard]] void* take(size_t bytes);
  /// Whether it was kept.
  [[nodiscard]] bool keep(void* block, size_t bytes) noexcept;
  /// Gives them all back to the pool.
  void clear() noexcept;

  [[nodiscard]] size_t bytes() const;

 private:
  void clear_while_locked() noexcept;

  cudaStream_t stream_;
  mutable std::mutex mutex_;
  std::unordered_map<size_t, std::vector<void*>> by_size_;
  size_t bytes_ = 0;
};

}  // namespace weft::cuda
