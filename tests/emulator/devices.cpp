// Two cards that look like an H100.

#include <cuda.h>

#include <cstdlib>
#include <string_view>

#include "emulator/streams.h"

namespace weft::emulator {
namespace {

/// -1 until the thread chooses one.
constinit thread_local int chosen_device = -1;

CUresult get_current_context(CUcontext* context) {
  *context = chosen_device < 0 ? nullptr : reinterpret_cast<CUcontext>(&chosen_device);
  return CUDA_SUCCESS;
}

/// Lets a test see what the plug-in says on a machine that it cannot use.
bool pretends(std::string_view fault) {
  const char* const chosen = secure_getenv("WEFT_EMULATOR_FAULT");
  return chosen != nullptr && chosen == fault;
}

}  // namespace

int current_device() { return chosen_device < 0 ? 0 : chosen_device; }

}  // namespace weft::emulator

using namespace weft::emulator;

// NOLINTBEGIN(readability-identifier-naming): these are CUDA's names.

cudaError_t cudaGetDeviceCount(int* count) {
  if (pretends("no-gpu")) return cudaErrorNoDevice;
  *count = device_count;
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int* device) {
  *device = current_device();
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  if (device < 0 || device >= device_count) return cudaErrorInvalidDevice;
  chosen_device = device;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attr, int /*device*/) {
  switch (attr) {
    case cudaDevAttrComputeCapabilityMajor: *value = pretends("old-gpu") ? 8 : 9; break;
    case cudaDevAttrComputeCapabilityMinor: *value = 0; break;
    case cudaDevAttrMemoryPoolsSupported: *value = 1; break;
    default: return cudaErrorInvalidValue;
  }
  return cudaSuccess;
}

cudaError_t cudaGetDriverEntryPointByVersion(const char* symbol, void** funcPtr,
                                             unsigned /*cudaVersion*/, unsigned long long /*flags*/,
                                             cudaDriverEntryPointQueryResult* /*driverStatus*/) {
  if (std::string_view(symbol) != "cuCtxGetCurrent") return cudaErrorInvalidValue;
  *funcPtr = reinterpret_cast<void*>(get_current_context);
  return cudaSuccess;
}

const char* cudaGetErrorName(cudaError_t error) {
  switch (error) {
    case cudaErrorInvalidConfiguration: return "cudaErrorInvalidConfiguration";
    case cudaErrorInvalidDevice: return "cudaErrorInvalidDevice";
    case cudaErrorInvalidResourceHandle: return "cudaErrorInvalidResourceHandle";
    case cudaErrorMemoryAllocation: return "cudaErrorMemoryAllocation";
    default: return "cudaErrorInvalidValue";
  }
}

const char* cudaGetErrorString(cudaError_t /*error*/) { return "the emulator refused the call"; }

// NOLINTEND(readability-identifier-naming)
