// The few functions of NVIDIA's driver that weft::dist and the stand-in for NCCL call. Their tests
// open this plug-in a second time, as libcuda.so.1.

#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop

#include <vector>

#include "emulator/streams.h"

// NOLINTBEGIN(readability-identifier-naming): these are CUDA's names.

struct CUctx_st {
  int device;
};

namespace {

CUresult as_result(cudaError_t status) {
  return status == cudaSuccess ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

thread_local std::vector<int> devices_beneath;

}  // namespace

using namespace weft::emulator;

CUresult cuStreamGetCtx(CUstream hStream, CUcontext* pctx) {
  static CUctx_st contexts[device_count] = {{0}, {1}};
  *pctx = &contexts[device_of(hStream)];
  return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext ctx) {
  devices_beneath.push_back(current_device());
  return as_result(cudaSetDevice(ctx->device));
}

CUresult cuCtxPopCurrent(CUcontext* /*pctx*/) {
  const int device = devices_beneath.back();
  devices_beneath.pop_back();
  return as_result(cudaSetDevice(device));
}

CUresult cuStreamCreateWithPriority(CUstream* phStream, unsigned flags, int /*priority*/) {
  return as_result(cudaStreamCreateWithFlags(phStream, flags));
}

CUresult cuStreamSynchronize(CUstream hStream) { return as_result(cudaStreamSynchronize(hStream)); }

// Streams last as long as the process.
CUresult cuStreamDestroy(CUstream /*hStream*/) { return CUDA_SUCCESS; }

CUresult cuLaunchHostFunc(CUstream hStream, CUhostFn fn, void* userData) {
  return as_result(queue(hStream, [=] { fn(userData); }));
}

// NOLINTEND(readability-identifier-naming)
