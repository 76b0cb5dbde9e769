#pragma once

#include "weft/core/device.h"
#include "weft/core/export.h"
#include "weft/core/tensor.h"

struct CUstream_st;  // NOLINT(readability-identifier-naming): CUDA's name.

// What only NVIDIA GPUs have. The names are flat, because a namespace `cuda` would clash with
// NVIDIA's under `using namespace weft`.
namespace weft {

/// How many GPUs can be used. If there are none, a tensor on `Device::cuda()` throws the reason.
[[nodiscard]] WEFT_API int cuda_device_count();

/// Lets float32 products and convolutions round their inputs to TF32's 11 bits, and run on tensor
/// cores. It is off by default, and holds for all threads.
WEFT_API void set_allow_tf32(bool allowed);
/// What `set_allow_tf32` last set.
[[nodiscard]] WEFT_API bool is_tf32_allowed();

/// Whether results must repeat bit for bit. If not, faster kernels may run whose sums come in no
/// fixed order. It is on by default, and holds for all threads.
WEFT_API void use_deterministic_algorithms(bool mode);
/// What `use_deterministic_algorithms` last set.
[[nodiscard]] WEFT_API bool are_deterministic_algorithms_enabled();

/// A CPU tensor's values in page-locked memory, or the tensor itself if it is there already. From
/// there, `to(device)` returns at once. A write through the tensor, a mutable `data<T>()` or
/// `span<T>()` included, first waits for those uploads; one through an older pointer does not.
[[nodiscard]] WEFT_API Tensor pin_memory(const Tensor& tensor);
/// Whether its elements are in page-locked memory.
[[nodiscard]] WEFT_API bool is_pinned(const Tensor& tensor);

/// The same type as `cudaStream_t`. Null is the default stream.
using CudaStream = CUstream_st*;

/// The stream that has all of Weft's work on `device`. Your own kernels may join it. It does not
/// wait for the default stream, nor that for it.
[[nodiscard]] WEFT_API CudaStream cuda_stream(Device device);

// These order two streams of one device. The host does not wait.

/// Weft's later work on `device` waits for what is now queued on `stream`.
WEFT_API void wait_for_stream(Device device, CudaStream stream);
/// Later work on `stream` waits for what Weft has now queued on `device`.
WEFT_API void make_stream_wait(CudaStream stream, Device device);

}  // namespace weft
