// Two cards that look like an H100.

#include <array>
#include <cstdlib>
#include <string_view>

#include "emulator/streams.h"

namespace weft::emulator {
namespace {

constinit std::array<CUctx_st, device_count> primary_contexts{{{0}, {1}}};

/// Lets a test see what the plug-in says on a machine that it cannot use.
bool pretends(std::string_view fault) {
  const char* const chosen = secure_getenv("WEFT_EMULATOR_FAULT");
  return chosen != nullptr && chosen == fault;
}

}  // namespace

CUctx_st*& bound_context() {
  static constinit thread_local CUctx_st* context = nullptr;
  return context;
}

CUctx_st* current_context() {
  if (bound_context() == nullptr) bound_context() = primary_contexts.data();
  return bound_context();
}

}  // namespace weft::emulator

using namespace weft::emulator;

// NOLINTBEGIN(readability-identifier-naming): these are CUDA's names.

cudaError_t cudaGetDeviceCount(int* count) {
  if (pretends("no-gpu")) return cudaErrorNoDevice;
  *count = device_count;
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int* device) {
  *device = bound_context() != nullptr ? current_device() : 0;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  if (device < 0 || device >= device_count) return cudaErrorInvalidDevice;
  bound_context() = &primary_contexts[device];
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
