#pragma once

#include <string_view>

#include "weft/core/tensor.h"

namespace weft {

/// The values, cut from the graph, in storage that no other tensor can see. It copies only if it
/// has to.
[[nodiscard]] Tensor exclusively_owned(std::string_view op, Tensor tensor);

}  // namespace weft
