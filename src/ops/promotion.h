#pragma once

#include <span>

#include "weft/core/tensor.h"

namespace weft {

/// The dtype that `operands` promote to, as `torch.result_type` gives it.
[[nodiscard]] DType result_type(std::span<const Tensor> operands);

}  // namespace weft
