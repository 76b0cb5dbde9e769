#pragma once

#include "weft/core/tensor.h"

namespace weft {

/// For each element, the product of all the others along `dim`, found without dividing.
[[nodiscard]] Tensor products_of_others(const Tensor& x, int dim);

}  // namespace weft
