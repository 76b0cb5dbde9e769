#pragma once

#include "ops/window.h"

namespace weft {

/// The largest element of each window of `images` [N, C, H, W]. The window must fit.
[[nodiscard]] Tensor window_maxima(const Spatial& input, const kernel::Window& window,
                                   bool ceil_mode, Tensor images);

}  // namespace weft
