#include "dist/nccl_library.h"

#include "core/fail.h"
#include "core/shared_library.h"
#include "dist/transport.h"

namespace weft::dist {
namespace {

// In two steps, since cuda.h renames some functions with macros, to their current version.
#define WEFT_FIND_EXPANDED(library, function) library[#function]
#define WEFT_FIND(library, function) WEFT_FIND_EXPANDED(library, function)

NcclLibrary open_libraries(std::string_view op) {
  const SharedLibrary nccl(op, "libnccl.so.2");
  const SharedLibrary driver(op, "libcuda.so.1");
  return {.get_unique_id = WEFT_FIND(nccl, ncclGetUniqueId),
          .init_rank = WEFT_FIND(nccl, ncclCommInitRank),
          .destroy = WEFT_FIND(nccl, ncclCommDestroy),
          .all_reduce = WEFT_FIND(nccl, ncclAllReduce),
          .broadcast = WEFT_FIND(nccl, ncclBroadcast),
          .all_gather = WEFT_FIND(nccl, ncclAllGather),
          .error_string = WEFT_FIND(nccl, ncclGetErrorString),
          .last_error = WEFT_FIND(nccl, ncclGetLastError),
          .context_of = WEFT_FIND(driver, cuStreamGetCtx),
          .push_context = WEFT_FIND(driver, cuCtxPushCurrent),
          .pop_context = WEFT_FIND(driver, cuCtxPopCurrent),
          .create_stream = WEFT_FIND(driver, cuStreamCreateWithPriority),
          .synchronize_stream = WEFT_FIND(driver, cuStreamSynchronize),
          .destroy_stream = WEFT_FIND(driver, cuStreamDestroy)};
}

}  // namespace

const NcclLibrary& NcclLibrary::get(std::string_view op) {
  static const NcclLibrary library = open_libraries(op);
  return library;
}

void NcclLibrary::check(ncclResult_t status) const {
  if (status == ncclSuccess) return;
  fail<DeviceError>("NCCL failed: {}: {}; run with NCCL_DEBUG=INFO for more", error_string(status),
                    last_error(nullptr));
}

void NcclLibrary::check(CUresult status) {
  if (status == CUDA_SUCCESS) return;
  fail<DeviceError>("CUDA failed with driver error {} while preparing for NCCL",
                    static_cast<int>(status));
}

void load_nccl(std::string_view op) { static_cast<void>(NcclLibrary::get(op)); }

}  // namespace weft::dist
