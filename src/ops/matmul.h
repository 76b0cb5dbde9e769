#pragma once

#include <string_view>

#include "weft/core/dtype.h"

namespace weft {

/// Throws unless a sum of products can be taken of these: one dtype, which is not bool.
void require_factors(std::string_view op, DType a, DType b);

}  // namespace weft
