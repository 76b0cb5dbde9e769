#pragma once

#include <cuda_runtime_api.h>

#include <functional>
#include <mutex>

// A stream's work runs as late as CUDA allows: when the host waits for it, or for another stream
// that was told to wait for it. So a missing wait reads NaN, or values that are out of date.
namespace weft::emulator {

inline constexpr int device_count = 2;

/// Every function of the runtime holds it.
[[nodiscard]] std::unique_lock<std::recursive_mutex> lock_runtime();

[[nodiscard]] int current_device();
[[nodiscard]] int device_of(cudaStream_t stream);

/// Fails unless `stream` belongs to the current device.
[[nodiscard]] cudaError_t queue(cudaStream_t stream, std::function<void()> work);

/// The same for a kernel, which has to keep within a card's limits.
[[nodiscard]] cudaError_t queue_kernel(const cudaLaunchConfig_t& config,
                                       std::function<void()> kernel);

}  // namespace weft::emulator
