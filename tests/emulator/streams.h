#pragma once

#include <cuda_runtime_api.h>

#include <functional>
#include <mutex>

// NOLINTNEXTLINE(readability-identifier-naming): CUDA's name.
struct CUctx_st {
  int device;
  /// Null until it is first used.
  cudaStream_t default_stream = nullptr;
};

// A stream's work runs as late as CUDA allows: when the host waits for it, or for another stream
// that was told to wait for it. So a missing wait reads NaN, or values that are out of date.
namespace weft::emulator {

inline constexpr int device_count = 2;

/// Every function of the runtime holds it.
[[nodiscard]] std::unique_lock<std::recursive_mutex> lock_runtime();

/// The top of this thread's stack of contexts, or null.
[[nodiscard]] CUctx_st*& bound_context();
/// For a call that needs one. As on a card, a thread that has none gets the first device's.
CUctx_st* current_context();
[[nodiscard]] inline int current_device() { return current_context()->device; }
[[nodiscard]] CUctx_st* context_of(cudaStream_t stream);

/// Fails unless `stream` belongs to the current context.
[[nodiscard]] cudaError_t queue(cudaStream_t stream, std::function<void()> work);

/// The same for a kernel, which has to keep within a card's limits.
[[nodiscard]] cudaError_t queue_kernel(const cudaLaunchConfig_t& config, const void* function,
                                       std::function<void()> kernel);

}  // namespace weft::emulator
