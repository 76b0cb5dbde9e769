#pragma once

#include <span>

#include "core/layout.h"
#include "weft/core/tensor.h"

namespace weft {

/// The layout of a result that is put together from `parts`: channels-last if they are, and
/// otherwise contiguous.
[[nodiscard]] Layout assembled_layout(const Shape& shape, DType dtype,
                                      std::span<const Tensor> parts);

}  // namespace weft
