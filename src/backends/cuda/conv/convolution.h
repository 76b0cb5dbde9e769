#pragma once

#include "backends/cuda/gpu.h"
#include "dispatch/kernels/images.h"

namespace weft::cuda {

/// Which of a convolution's tensors is worked out from the other two. For `x` and `weight`, it is
/// their gradient, and `y` is the gradient of the result.
enum class Unknown : uint8_t { y, x, weight };

/// x [N, C, H, W], weight [K, C / groups, R, S] and y [N, K, P, Q]: cuDNN and matmul take it
/// once none is empty, and each is dense, channels-last and aligned to 16 bytes.
struct Convolution : kernel::Conv2d {
  [[nodiscard]] const View& result() const {
    if (unknown == Unknown::y) return y;
    return unknown == Unknown::x ? x : weight;
  }

  /// Average pooling is a depthwise convolution, and has to keep every bit of its input.
  [[nodiscard]] bool forbids_tf32() const {
    return weight.shape[0] == groups && weight.shape[1] == 1;
  }

  Unknown unknown;
  View x;
  View weight;
  View y;
};

/// Takes any convolution, in bounded memory.
void convolve_with_matmul(Gpu& gpu, const Convolution& convolution);

}  // namespace weft::cuda
