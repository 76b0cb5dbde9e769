#pragma once

#include <string_view>

#include "weft/core/tensor.h"

namespace weft {

/// Whether autograd has to know about a write to `destination` that is computed from `source`,
/// which may be absent.
[[nodiscard]] bool is_tracked_write(const Tensor& destination, const Tensor& source);

/// `destination.copy_(values)`, with errors in the name of `op`.
const Tensor& write(std::string_view op, const Tensor& destination, const Tensor& values);

/// The same for `fill_`.
void fill(std::string_view op, const Tensor& destination, Scalar value);

/// `temporary`, unless it is an unnamed copy, where a write would be lost.
const Tensor& named(std::string_view op, const Tensor& temporary);

}  // namespace weft
