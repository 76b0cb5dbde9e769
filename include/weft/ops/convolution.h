#pragma once

#include <cstdint>

#include "weft/core/tensor.h"

namespace weft {

struct Conv2dOptions {
  detail::ByName _{};
  Size2d stride = 1;
  Size2d padding = 0;  ///< Zeros on each side.
  Size2d dilation = 1;
  int64_t groups = 1;
};

/// Cross-correlates `x` [N, C, H, W] or [C, H, W] with `weight` [K, C / groups, R, S], and adds
/// `bias` [K]. The result is channels-last in memory, so flatten it with `reshape`, not `view`.
[[nodiscard]] WEFT_API Tensor conv2d(Tensor x, Tensor weight, Tensor bias = {},
                                     const Conv2dOptions& options = {});

}  // namespace weft
