#pragma once

#include <string_view>

#include "dispatch/kernels.h"

namespace weft {

/// Throws unless `shape` is [N, C, H, W] or [C, H, W].
void require_images(std::string_view op, const Shape& shape);

/// Checks the window, and gives the shape that sliding it over `images` [N, C, H, W] makes.
[[nodiscard]] Shape slide(std::string_view op, const kernel::Window& window, const Shape& images,
                          bool ceil_mode = false);

}  // namespace weft
