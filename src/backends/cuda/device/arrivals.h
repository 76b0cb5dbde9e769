#pragma once

#include "backends/cuda/device/threads.h"
#include "backends/cuda/gpu.h"

namespace weft::cuda {

/// Lets the last of some blocks finish what all of them have left in memory, which saves a launch.
/// Which block that is changes no bit, as long as it takes the parts in their order.
class Arrivals {
 public:
  explicit Arrivals(const Gpu& gpu) : counts_(gpu.arrival_counts()) {}

  /// Every thread of each of `blocks` blocks calls it once. The last block sees all that they wrote
  /// before, if it reads with `load_fresh`.
  [[nodiscard]] __device__ bool is_last(int64_t meeting, int64_t blocks) const {
    WEFT_SHARED(bool, last, 1);
    __threadfence();
    __syncthreads();
    if (thread_in_block() == 0) {
      // The count wraps to 0, ready for the next launch.
      const auto others = static_cast<unsigned>(blocks - 1);
      last[0] = atomicInc(counts_ + meeting, others) == others;
      __threadfence();
    }
    __syncthreads();
    return last[0];
  }

 private:
  unsigned* counts_;
};

/// Reads past this multiprocessor's cache, which other blocks' writes do not reach.
template <class T>
__device__ T load_fresh(const T* address) {
  return __ldcg(address);
}

}  // namespace weft::cuda
