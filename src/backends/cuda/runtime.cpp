#include "backends/cuda/runtime.h"

#include <cuda.h>

#include <memory>

#include "core/fail.h"

namespace weft::cuda {
namespace {

/// The runtime names device 0 as current even in a thread that has never used one.
bool thread_has_context() {
  static const auto get_context = [] {
    void* function = nullptr;
    constexpr unsigned since_version = 4000;
    cudaGetDriverEntryPointByVersion("cuCtxGetCurrent", &function, since_version, cudaEnableDefault,
                                     nullptr);
    return reinterpret_cast<decltype(&cuCtxGetCurrent)>(function);
  }();
  CUcontext context = nullptr;
  return get_context != nullptr && get_context(&context) == CUDA_SUCCESS && context != nullptr;
}

}  // namespace

void fail_with(cudaError_t status, std::string_view doing) {
  const std::string message = text("CUDA failed while {}: {} ({})", doing,
                                   cudaGetErrorString(status), cudaGetErrorName(status));
  if (status == cudaErrorMemoryAllocation) throw OutOfMemory(message);
  throw DeviceError(message);
}

CurrentDevice::CurrentDevice(int index) noexcept {
  // To restore a device that was never used would start a context on it, of hundreds of megabytes.
  int previous = -1;
  if (thread_has_context() && cudaGetDevice(&previous) == cudaSuccess && previous == index) return;
  restored_ = previous;
  cudaSetDevice(index);
}

CurrentDevice::~CurrentDevice() {
  if (restored_ >= 0) cudaSetDevice(restored_);
}

cudaEvent_t new_event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "making an event");
  return event;
}

void order_streams(cudaStream_t first, cudaStream_t second) {
  if (first == second) return;
  // An event may be destroyed while a stream still waits for it.
  const std::unique_ptr<CUevent_st, decltype(&cudaEventDestroy)> event(new_event(),
                                                                       cudaEventDestroy);
  check(cudaEventRecord(event.get(), first), "marking a stream's work");
  check(cudaStreamWaitEvent(second, event.get(), 0), "making a stream wait");
}

}  // namespace weft::cuda
