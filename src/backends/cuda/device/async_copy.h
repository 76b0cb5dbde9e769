#pragma once

#include <cuda_runtime.h>

// Copies into shared memory that pass through no register, so that a thread can compute meanwhile.

// The emulator defines these three itself, so that a copy arrives only when it is waited for.
#ifdef __CUDACC__
/// Starts to copy 4, 8 or 16 aligned bytes. Unless they `exist`, it writes zeros and reads nothing.
template <int Bytes>
__device__ void start_copy(void* shared, const void* global, bool exist) {
  const auto to = static_cast<unsigned>(__cvta_generic_to_shared(shared));
  const int count = exist ? Bytes : 0;
  if constexpr (Bytes == 16) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(global), "r"(count)
                 : "memory");
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(to), "l"(global), "n"(Bytes),
                 "r"(count)
                 : "memory");
  }
}

/// Makes a batch of the copies that this thread has started since the last one.
inline __device__ void end_batch() { asm volatile("cp.async.commit_group;" ::: "memory"); }

/// Returns when all but the last `Pending` of this thread's batches are there.
template <int Pending>
__device__ void wait_for_batches() {
  asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
}
#endif

namespace weft::cuda {

/// A barrier for the block, after which all that its threads started to copy is there.
inline __device__ void finish_copies() {
  end_batch();
  wait_for_batches<0>();
  __syncthreads();
}

}  // namespace weft::cuda
