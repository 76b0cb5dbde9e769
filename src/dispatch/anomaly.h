#pragma once

#include <span>

#include "weft/core/tensor.h"

namespace weft {

/// Whether any of the tensors holds a NaN. Absent and meta tensors hold none.
[[nodiscard]] bool any_nan(std::span<const Tensor> tensors);

}  // namespace weft
