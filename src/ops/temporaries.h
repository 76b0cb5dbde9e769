#pragma once

#include <string_view>

#include "weft/core/tensor.h"

namespace weft {

/// Marks a copy that an op made where it may also give a view, or its input itself. A write to it
/// through a temporary was meant for the original.
[[nodiscard]] Tensor as_stand_in(Tensor copy);

/// Takes the mark off a tensor that is handed out as a result of its own.
[[nodiscard]] Tensor as_new_result(Tensor tensor);

/// `temporary`, unless it is an unnamed copy, where a write would be lost.
const Tensor& named(std::string_view op, const Tensor& temporary);

}  // namespace weft
