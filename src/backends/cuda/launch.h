#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <utility>

#include "backends/cuda/gpu.h"
#include "core/arithmetic.h"

namespace weft::cuda {

/// The size of a block, unless a kernel has a reason for another.
inline constexpr int block_threads = 256;

inline constexpr int64_t threads_to_fill = multiprocessors * 2048;

/// The least power of two from `count`, but no more than `limit`, which is one.
[[nodiscard]] inline int power_of_two_from(int64_t count, int limit) {
  return static_cast<int>(std::bit_ceil(static_cast<uint64_t>(std::min<int64_t>(count, limit))));
}

/// How many neighbouring threads should reduce `count` loads: one each up to a warp, and beyond it
/// about four each, since more warps then have to meet at a barrier.
[[nodiscard]] inline int threads_for_runs(int64_t count) {
  return std::max(power_of_two_from(count, 32), power_of_two_from(count / 4, block_threads));
}

inline constexpr size_t shared_bytes_without_asking = size_t{48} << 10;

struct Grid {
  dim3 blocks;
  dim3 threads = block_threads;
  /// For `dynamic_shared`. With the kernel's own arrays, at most the 99 KiB that every card has.
  size_t shared_bytes = 0;
};

/// A block for each of `count` things, for a kernel that loops with `each_block(count)`.
[[nodiscard]] inline Grid block_for_each(int64_t count, int threads = block_threads) {
  return {static_cast<unsigned>(std::min<int64_t>(count, INT32_MAX)),
          static_cast<unsigned>(threads)};
}

/// A thread for each, for a kernel that loops with `each_thread(count)`.
[[nodiscard]] inline Grid thread_for_each(int64_t count) {
  return block_for_each(ceil_div(count, block_threads));
}

/// Queues `kernel` on the device's stream. Unlike CUDA, it takes a grid of no blocks.
template <class... Parameters, class... Arguments>
void launch(const Gpu& gpu, void (*kernel)(Parameters...), const Grid& grid,
            Arguments&&... arguments) {
  static_assert((sizeof(Parameters) + ... + 0) <= 4096, "too much to pass to a kernel");
  if (grid.blocks.x == 0 || grid.blocks.y == 0 || grid.blocks.z == 0) return;
  if (grid.shared_bytes > shared_bytes_without_asking) {
    check(cudaFuncSetAttribute(reinterpret_cast<const void*>(kernel),
                               cudaFuncAttributeMaxDynamicSharedMemorySize,
                               static_cast<int>(grid.shared_bytes)),
          "asking for shared memory");
  }
  const cudaLaunchConfig_t config{grid.blocks,  grid.threads, grid.shared_bytes,
                                  gpu.stream(), nullptr,      0};
  check(cudaLaunchKernelEx(&config, kernel, std::forward<Arguments>(arguments)...),
        "launching a kernel");
}

}  // namespace weft::cuda
