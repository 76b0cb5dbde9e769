#pragma once

#include <string_view>

#include "weft/core/tensor.h"

namespace weft {

/// Whether autograd has to know about a write to `destination` that is computed from `source`,
/// which may be absent.
[[nodiscard]] bool is_tracked_write(const Tensor& destination, const Tensor& source);

/// `destination.copy_(values)`, with errors in the name of `op`.
const Tensor& write(std::string_view op, const Tensor& destination, const Tensor& values);

}  // namespace weft
