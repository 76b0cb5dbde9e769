#pragma once

#include "backends/cuda/gpu.h"

namespace weft::cuda {

/// Each element's sum with those before it in its row. The views are contiguous, and not empty.
void running_sums(Gpu& gpu, const View& x, const View& y);

}  // namespace weft::cuda
