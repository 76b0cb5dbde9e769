#pragma once

#include <string_view>

#include "dispatch/backend.h"

struct CUstream_st;  // NOLINT(readability-identifier-naming): CUDA's name.

namespace weft {

/// Rises with every change to this file, to backend.h, to kernels/ or to the elementwise table.
inline constexpr int backend_version = 5;

using CudaStream = CUstream_st*;

/// A back end for devices that work beside the host.
class PlugIn : public Backend {
 public:
  [[nodiscard]] virtual CudaStream stream(Device device) const = 0;
  /// Makes later work on `second` wait for what is now queued on `first`.
  virtual void order_streams(Device device, CudaStream first, CudaStream second) const = 0;
  /// `synchronize`, but an error that a kernel has found stays for the next wait.
  virtual void finish(Device device) const = 0;

  /// Host memory from which a `Transfer` returns before it has been read.
  [[nodiscard]] virtual void* allocate_pinned(size_t bytes) const = 0;
  /// Uploads may still be reading it.
  virtual void release_pinned(void* block) const noexcept = 0;
  // These take any address on the host.
  [[nodiscard]] virtual bool is_pinned(const void* address) const = 0;
  virtual void wait_for_uploads_from(const void* address) const = 0;

 protected:
  ~PlugIn() = default;
};

/// A plug-in's one entry point, `weft_backend`, with C linkage. It returns a back end that lives
/// for ever; or null and a reason, when it was built for another version or finds no device.
using BackendEntry = const PlugIn*(int version, const char** reason);

/// Throws a `DeviceError`, in the name of `op` if `device` is not a GPU.
[[nodiscard]] const PlugIn& plug_in_for(std::string_view op, Device device);

}  // namespace weft
