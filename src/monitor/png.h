#pragma once

#include <string>

#include "weft/core/tensor.h"

namespace weft::monitor {

/// The PNG file of uint8 [H, W, C] pixels with 1, 3 or 4 channels. It takes only zlib, so logging
/// an image does not need `weft::vision`.
[[nodiscard]] std::string encode_png(const Tensor& pixels);

}  // namespace weft::monitor
