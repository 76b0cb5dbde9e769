#pragma once

#include <string_view>

#include "core/function_ref.h"
#include "weft/core/tensor.h"

namespace weft {

/// Whether autograd has to know about a write to `destination` that is computed from `source`,
/// which may be absent.
[[nodiscard]] bool is_tracked_write(const Tensor& destination, const Tensor& source);

/// Runs `perform`, which writes `values` (or if they are absent, constants) to `destination`, and
/// tells autograd.
void overwrite(std::string_view op, const Tensor& destination, const Tensor& values,
               FunctionRef<void()> perform);

/// `destination.copy_(values)`, with errors in the name of `op`.
const Tensor& write(std::string_view op, const Tensor& destination, const Tensor& values);

/// The same for `fill_`.
void fill(std::string_view op, const Tensor& destination, Scalar value);

/// A 0-d tensor. Throws if `value` would overflow `dtype`.
[[nodiscard]] Tensor constant(std::string_view op, Scalar value, DType dtype, Device device);

/// `value` in the dtype of `destination` and on its device.
[[nodiscard]] Tensor values_for(std::string_view op, const Tensor& destination, Operand value);

}  // namespace weft
