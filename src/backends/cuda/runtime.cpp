#include "backends/cuda/runtime.h"

#include <cudaTypedefs.h>
#include <pthread.h>

#include <array>
#include <atomic>

#include "core/fail.h"

namespace weft::cuda {
namespace {

/// The runtime knows only devices. It cannot tell a host program's own context from the primary
/// one, and names device 0 as current even in a thread that has never used one.
struct Driver {
  PFN_cuCtxGetCurrent_v4000 get_context;
  PFN_cuCtxSetCurrent_v4000 set_context;
  PFN_cuStreamGetCtx_v9020 context_of_stream;
};

constinit Driver driver{};
constinit bool forked = false;
/// By device. Null until Weft first uses it.
constinit std::array<std::atomic<CUcontext>, UINT8_MAX + 1> primary_contexts{};

template <class Function>
Function from_driver(const char* name, unsigned version) {
  void* function = nullptr;
  check(cudaGetDriverEntryPointByVersion(name, &function, version, cudaEnableDefault, nullptr),
        "opening the driver");
  if (function == nullptr) fail<DeviceError>("the NVIDIA driver has no {}", name);
  return reinterpret_cast<Function>(function);
}

#define WEFT_FROM_DRIVER(name, version) from_driver<PFN_##name##_v##version>(#name, version)

CUcontext current_context() {
  CUcontext context = nullptr;
  return driver.get_context(&context) == CUDA_SUCCESS ? context : nullptr;
}

CUcontext context_of(cudaStream_t stream) {
  CUcontext context = nullptr;
  if (const CUresult status = driver.context_of_stream(stream, &context); status != CUDA_SUCCESS) {
    fail<DeviceError>("CUDA failed while asking about a stream: driver error {}",
                      static_cast<int>(status));
  }
  return context;
}

}  // namespace

void fail_with(cudaError_t status, std::string_view doing) {
  const std::string message = text("CUDA failed while {}: {} ({})", doing,
                                   cudaGetErrorString(status), cudaGetErrorName(status));
  if (status == cudaErrorMemoryAllocation) throw OutOfMemory(message);
  throw DeviceError(message);
}

void attach_to_driver() {
  driver = {WEFT_FROM_DRIVER(cuCtxGetCurrent, 4000), WEFT_FROM_DRIVER(cuCtxSetCurrent, 4000),
            WEFT_FROM_DRIVER(cuStreamGetCtx, 9020)};
  pthread_atfork(nullptr, nullptr, [] { forked = true; });
}

bool is_forked_child() { return forked; }

CurrentContext::CurrentContext(int index) noexcept {
  CUcontext previous = current_context();
  std::atomic<CUcontext>& primary = primary_contexts[index];
  if (previous != nullptr && previous == primary.load(std::memory_order_relaxed)) return;
  restored_ = previous;
  if (cudaSetDevice(index) == cudaSuccess) {
    primary.store(current_context(), std::memory_order_relaxed);
  }
}

CurrentContext::CurrentContext(CUcontext context) noexcept {
  CUcontext previous = current_context();
  if (previous == context) return;
  restored_ = previous;
  driver.set_context(context);
}

CurrentContext::~CurrentContext() {
  if (restored_ != nullptr) driver.set_context(restored_);
}

Event new_event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "making an event");
  return Event(event);
}

void wait_for(cudaStream_t stream) { check(cudaStreamSynchronize(stream), "running kernels"); }

void order_streams(cudaStream_t first, cudaStream_t second) {
  if (first == second) return;
  // An event may be destroyed while a stream still waits for it.
  Event event;
  {
    // Any stream can wait for an event, but only one of its own context can record it.
    const CurrentContext current(context_of(first));
    event = new_event();
    check(cudaEventRecord(event.get(), first), "marking a stream's work");
  }
  check(cudaStreamWaitEvent(second, event.get(), 0), "making a stream wait");
}

}  // namespace weft::cuda
