#include "backends/cuda/kernels.h"
#include "core/fail.h"

namespace weft::cuda {
#define WEFT_UNWRITTEN(name)                                        \
  [[gnu::weak]] void run(Gpu&, const kernel::name&, Views, Views) { \
    fail<DeviceError>(#name " is not written for CUDA");            \
  }
WEFT_KERNELS(WEFT_UNWRITTEN)
}  // namespace weft::cuda
