// The few functions of NVIDIA's driver that the plug-in, weft::dist and the tests call. The tests
// of weft::dist open this plug-in a second time, as libcuda.so.1.

#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop

#include <deque>
#include <utility>
#include <vector>

#include "emulator/libraries.h"
#include "emulator/streams.h"

namespace {

CUresult as_result(cudaError_t status) {
  return status == cudaSuccess ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

thread_local std::vector<CUcontext> contexts_beneath;

}  // namespace

using namespace weft::emulator;

// NOLINTBEGIN(readability-identifier-naming): these are CUDA's names.

cudaError_t cudaGetDriverEntryPointByVersion(const char* symbol, void** funcPtr,
                                             unsigned /*cudaVersion*/, unsigned long long /*flags*/,
                                             cudaDriverEntryPointQueryResult* /*driverStatus*/) {
  const Symbols symbols{WEFT_SYMBOL(cuCtxGetCurrent), WEFT_SYMBOL(cuCtxSetCurrent),
                        WEFT_SYMBOL(cuStreamGetCtx)};
  *funcPtr = symbols.contains(symbol) ? symbols.at(symbol) : nullptr;
  return cudaSuccess;
}

CUresult cuCtxGetCurrent(CUcontext* pctx) {
  *pctx = bound_context();
  return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext ctx) {
  bound_context() = ctx;
  return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext ctx) {
  contexts_beneath.push_back(std::exchange(bound_context(), ctx));
  return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext* pctx) {
  *pctx = std::exchange(bound_context(), contexts_beneath.back());
  contexts_beneath.pop_back();
  return CUDA_SUCCESS;
}

// Contexts last as long as the process.
CUresult cuCtxCreate(CUcontext* pctx, CUctxCreateParams* /*ctxCreateParams*/, unsigned /*flags*/,
                     CUdevice dev) {
  const auto lock = lock_runtime();
  static auto& created = *new std::deque<CUctx_st>;
  *pctx = &created.emplace_back(CUctx_st{dev});
  return cuCtxPushCurrent(*pctx);
}

CUresult cuStreamGetCtx(CUstream hStream, CUcontext* pctx) {
  *pctx = context_of(hStream);
  return CUDA_SUCCESS;
}

CUresult cuStreamCreateWithPriority(CUstream* phStream, unsigned flags, int /*priority*/) {
  return as_result(cudaStreamCreateWithFlags(phStream, flags));
}

CUresult cuStreamSynchronize(CUstream hStream) { return as_result(cudaStreamSynchronize(hStream)); }

CUresult cuStreamDestroy(CUstream hStream) { return as_result(cudaStreamDestroy(hStream)); }

CUresult cuLaunchHostFunc(CUstream hStream, CUhostFn fn, void* userData) {
  return as_result(queue(hStream, [=] { fn(userData); }));
}

// NOLINTEND(readability-identifier-naming)
