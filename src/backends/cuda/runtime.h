#pragma once

#include <cuda_runtime_api.h>

#include <string_view>

// The few things that every call into CUDA's runtime needs.
namespace weft::cuda {

[[noreturn]] void fail_with(cudaError_t status, std::string_view doing);

/// Throws a `DeviceError`, or `OutOfMemory`, that reads "CUDA failed while `doing`: ...".
inline void check(cudaError_t status, std::string_view doing) {
  if (status != cudaSuccess) fail_with(status, doing);
}

/// Makes a device this thread's current one for a scope, and then restores the host program's.
/// If that fails, so does the next call that needs the device.
class CurrentDevice {
 public:
  explicit CurrentDevice(int index) noexcept;
  ~CurrentDevice();
  CurrentDevice(const CurrentDevice&) = delete;
  CurrentDevice& operator=(const CurrentDevice&) = delete;

 private:
  int restored_ = -1;
};

/// A new event on the current device, which only orders work.
[[nodiscard]] cudaEvent_t new_event();

/// Makes later work on `second` wait for what is now queued on `first`, which belongs to the
/// current device. The host does not wait.
void order_streams(cudaStream_t first, cudaStream_t second);

}  // namespace weft::cuda
