#pragma once

#include <string_view>

#include "weft/core/tensor.h"

namespace weft {

/// `nonzero(mask)` for a bool tensor, with errors in the name of `op`.
[[nodiscard]] Tensor true_coordinates(std::string_view op, const Tensor& mask);

}  // namespace weft
