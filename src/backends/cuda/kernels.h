#pragma once

#include "backends/cuda/gpu.h"
#include "dispatch/backend.h"

// CUDA's version of each kernel. Their contracts are in dispatch/kernels/.
//
// Each queues its work on `gpu.stream()`, and never waits. It is called with the device current and
// with `gpu.launch_mutex()` held, so whatever it keeps for each device needs no lock of its own.
// `Transfer` alone may wait, and so runs without the mutex.
namespace weft::cuda {

#define WEFT_DECLARE(name) void run(Gpu& gpu, const kernel::name& op, Views in, Views out);
WEFT_KERNELS(WEFT_DECLARE)
#undef WEFT_DECLARE

}  // namespace weft::cuda
