#pragma once

#include <string_view>

#include "weft/ops/loss.h"

namespace weft {

/// The mean, the sum or all of `losses`. Throws for `Reduction::batchmean`.
[[nodiscard]] Tensor reduced(std::string_view op, Tensor losses, Reduction reduction);

}  // namespace weft
