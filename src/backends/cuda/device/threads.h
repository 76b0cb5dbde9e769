#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>

// How a kernel's threads share out work and memory. Blocks here are one-dimensional.

// The emulator defines these two itself, so that it can fill shared memory with NaN.
#ifdef __CUDACC__
/// Declares `name`, an array of `count` elements of `T` that the block shares. It starts undefined.
#define WEFT_SHARED(T, name, count) __shared__ T name[count]

/// The `Grid::shared_bytes` that the block shares, aligned to 16.
template <class T>
__device__ T* dynamic_shared() {
  extern __shared__ uint4 weft_dynamic_shared[];
  return reinterpret_cast<T*>(weft_dynamic_shared);
}
#endif

namespace weft::cuda {

inline constexpr int warp_size = 32;
inline constexpr unsigned all_lanes = 0xFFFF'FFFF;

inline __device__ int thread_in_block() { return static_cast<int>(threadIdx.x); }
inline __device__ int threads_in_block() { return static_cast<int>(blockDim.x); }
inline __device__ int lane_in_warp() { return thread_in_block() % warp_size; }
inline __device__ int warp_in_block() { return thread_in_block() / warp_size; }
/// A bit for each lane below this thread's.
inline __device__ unsigned lanes_before() { return (1U << lane_in_warp()) - 1; }

/// How much of a run of `Limit` there is, when `left` things are left. It may be negative.
template <int Limit>
__device__ int at_most(int64_t left) {
  return static_cast<int>(left < Limit ? left : Limit);
}

/// The first number below `count` from which `holds` is true, or else `count`.
template <class Predicate>
__device__ int64_t first_where(int64_t count, const Predicate& holds) {
  int64_t low = 0;
  while (low < count) {
    const int64_t middle = low + (count - low) / 2;
    if (holds(middle)) {
      count = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

/// The numbers from `first` up to `limit` in steps, for a range-based `for`.
template <class Integer>
struct Stepping {
  Integer first;
  Integer limit;
  Integer step;

  [[nodiscard]] __device__ Stepping begin() const { return *this; }
  [[nodiscard]] __device__ Stepping end() const { return *this; }
  __device__ Integer operator*() const { return first; }
  __device__ void operator++() { first += step; }
  __device__ bool operator!=(const Stepping& /*end*/) const { return first < limit; }
};

/// This thread's share of `count` things that the whole grid works through.
inline __device__ Stepping<int64_t> each_thread(int64_t count) {
  return {int64_t{blockIdx.x} * blockDim.x + threadIdx.x, count, int64_t{gridDim.x} * blockDim.x};
}

/// This block's share.
inline __device__ Stepping<int64_t> each_block(int64_t count) {
  return {blockIdx.x, count, gridDim.x};
}

/// This thread's share of `count` things that its block works through.
template <class Integer>
__device__ Stepping<Integer> each_in_block(Integer count) {
  return {thread_in_block(), count, threads_in_block()};
}

}  // namespace weft::cuda
