#pragma once

#include <algorithm>

#include "backends/cuda/gpu.h"
#include "dispatch/kernels/images.h"

namespace weft::cuda {

/// Which of a convolution's tensors is worked out from the other two. For `x` and `weight`, it is
/// their gradient, and `y` is the gradient of the result.
enum class Unknown : uint8_t { y, x, weight };

/// x [N, C, H, W], weight [K, C / groups, R, S] and y [N, K, P, Q], none of them empty. For cuDNN
/// and matmul, each has to be dense, channels-last and aligned to 16 bytes.
struct Convolution : kernel::Conv2d {
  [[nodiscard]] const View& result() const {
    if (unknown == Unknown::y) return y;
    return unknown == Unknown::x ? x : weight;
  }

  /// Average pooling is one, and has to keep every bit of its input. So these never use TF32.
  [[nodiscard]] bool is_depthwise() const {
    return weight.shape[0] == groups && weight.shape[1] == 1;
  }

  /// The most pixels of a padded side, a stride or a dilation.
  [[nodiscard]] int64_t reach() const {
    const auto& [size, stride, padding, dilation] = window;
    return std::max({x.shape[2] + 2 * padding.height, x.shape[3] + 2 * padding.width, stride.height,
                     stride.width, dilation.height, dilation.width});
  }
  /// Whether each tensor has at most `limit` elements, and lies within as many, padding and all.
  [[nodiscard]] bool is_within(int64_t limit) const;

  Unknown unknown;
  View x;
  View weight;
  View y;
};

// Weft's own kernels take any strides, and add the bias themselves.

[[nodiscard]] bool suits_depthwise(const Convolution& convolution);
void convolve_depthwise(Gpu& gpu, const Convolution& convolution, const View* bias);

[[nodiscard]] bool suits_gathering(const Convolution& convolution);
void convolve_by_gathering(Gpu& gpu, const Convolution& convolution, const View* bias);

/// Takes any convolution, in bounded memory.
void convolve_with_matmul(Gpu& gpu, const Convolution& convolution);

}  // namespace weft::cuda
