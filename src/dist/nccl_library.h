#pragma once

#include <cuda.h>
#include <nccl.h>

#include <string_view>

namespace weft::dist {

/// The functions of NCCL, and of NVIDIA's driver, which are opened on first use. The driver's stand
/// in for the CUDA runtime, which is private to the plug-in.
struct NcclLibrary {
  /// Throws a `DeviceError` in the name of `op` if a library cannot be had.
  [[nodiscard]] static const NcclLibrary& get(std::string_view op = "dist");

  // These throw a `DeviceError` unless the call succeeded.
  void check(ncclResult_t status) const;
  static void check(CUresult status);

  decltype(&ncclGetUniqueId) get_unique_id;
  decltype(&ncclCommInitRank) init_rank;
  decltype(&ncclCommDestroy) destroy;
  decltype(&ncclAllReduce) all_reduce;
  decltype(&ncclBroadcast) broadcast;
  decltype(&ncclAllGather) all_gather;
  decltype(&ncclGetErrorString) error_string;
  decltype(&ncclGetLastError) last_error;

  decltype(&cuStreamGetCtx) context_of;
  decltype(&cuCtxPushCurrent) push_context;
  decltype(&cuCtxPopCurrent) pop_context;
  decltype(&cuStreamCreateWithPriority) create_stream;
  decltype(&cuStreamSynchronize) synchronize_stream;
  decltype(&cuStreamDestroy) destroy_stream;
};

}  // namespace weft::dist
