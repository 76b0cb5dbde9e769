#pragma once

#include <cstdint>

#include "weft/core/tensor.h"

namespace weft {

namespace detail {
inline constexpr Size2d same_as_kernel = INT64_MIN;
}

struct MaxPool2dOptions {
  detail::ByName _{};
  Size2d stride = detail::same_as_kernel;
  Size2d padding = 0;  ///< At most half the kernel. It never wins a window.
  Size2d dilation = 1;
  bool ceil_mode = false;  ///< Keeps a last window that hangs over the edge.
};

/// The largest value, or NaN, of each window of `x` [N, C, H, W] or [C, H, W].
[[nodiscard]] WEFT_API Tensor max_pool2d(Tensor x, Size2d kernel_size,
                                         const MaxPool2dOptions& options = {});

}  // namespace weft
