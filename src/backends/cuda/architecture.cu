#include <algorithm>

#include "backends/cuda/launch.h"

namespace weft::cuda {

// nvcc lists what it compiles for, in the form 900 for 9.0.
constinit const int oldest_architecture = std::min({__CUDA_ARCH_LIST__}) / 10;

}  // namespace weft::cuda
