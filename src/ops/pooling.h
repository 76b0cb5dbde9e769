#pragma once

#include "ops/window.h"

namespace weft {

/// The maximum of each window of `images` [N, C, H, W]. There are `result` windows, which must fit,
/// and the size of the `largest` is checked.
[[nodiscard]] Tensor window_maxima(const Spatial& input, const kernel::MaxPool2d& windows,
                                   Size2d largest, Size2d result, Tensor images);

}  // namespace weft
