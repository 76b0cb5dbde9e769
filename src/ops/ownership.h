#pragma once

#include <string_view>

#include "core/tensor_impl.h"

namespace weft {

/// The values, cut from the graph, in storage that no other tensor can see. It copies only if it
/// has to.
[[nodiscard]] Tensor exclusively_owned(std::string_view op, Tensor tensor);

/// Makes the tensor and its storage read-only. No other tensor may be on that storage. If it
/// throws, nothing has changed.
void seal(TensorImpl& tensor);

}  // namespace weft
