#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <string_view>

struct CUctx_st;  // NOLINT(readability-identifier-naming): CUDA's name.

// The few things that every call into CUDA's runtime needs.
namespace weft::cuda {

[[noreturn]] void fail_with(cudaError_t status, std::string_view doing);

/// Throws a `DeviceError`, or `OutOfMemory`, that reads "CUDA failed while `doing`: ...".
inline void check(cudaError_t status, std::string_view doing) {
  if (status != cudaSuccess) fail_with(status, doing);
}

/// Call it once the runtime has found a GPU, and before anything below. It starts no context.
void attach_to_driver();

/// Whether this process was forked after that. CUDA then cannot be used, and the plug-in's locks
/// may be held by threads that are not there.
[[nodiscard]] bool is_forked_child();

template <auto Destroy>
struct DestroyWith {
  void operator()(auto* handle) const { Destroy(handle); }
};

template <class Handle, auto Destroy>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, DestroyWith<Destroy>>;

/// Makes a context this thread's current one for a scope, and then restores the host program's, if
/// it had one. If that fails, so does the next call that needs the context.
class CurrentContext {
 public:
  /// The primary context of the device of this index, which is the one that Weft works in.
  explicit CurrentContext(int index) noexcept;
  explicit CurrentContext(CUctx_st* context) noexcept;
  ~CurrentContext();
  CurrentContext(const CurrentContext&) = delete;
  CurrentContext& operator=(const CurrentContext&) = delete;

 private:
  CUctx_st* restored_ = nullptr;
};

using Event = Owned<cudaEvent_t, cudaEventDestroy>;

/// A new event in the current context, which only orders work.
[[nodiscard]] Event new_event();

/// Returns when all that is queued on `stream` has run.
void wait_for(cudaStream_t stream);

/// Makes later work on `second` wait for what is now queued on `first`. They may be of any
/// contexts, and a default stream is the current one's. The host does not wait.
void order_streams(cudaStream_t first, cudaStream_t second);

}  // namespace weft::cuda
