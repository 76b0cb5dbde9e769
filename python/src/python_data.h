#pragma once

#include "casters.h"
#include "weft/ops/creation.h"

namespace weft::python {

/// Whether `data` is a list, a tuple, a range or a DLPack array.
[[nodiscard]] bool is_nested_or_array(nb::handle data);

/// A copy of a number, of nested sequences of numbers, or of a DLPack array.
[[nodiscard]] Tensor tensor_from(nb::handle data, const TensorOptions& options);

/// A tensor on the memory of a DLPack array, which it keeps alive.
[[nodiscard]] Tensor from_dlpack(nb::handle array);

}  // namespace weft::python
