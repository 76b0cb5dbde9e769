#pragma once

#include "dispatch/graph.h"
#include "weft/core/tensor.h"

namespace weft {

/// Adds to the leaf's `grad`, which has the leaf's memory order and shares memory with nothing.
void accumulate(Leaf& leaf, Tensor gradient);

/// Makes `tensor`, as seen through every handle to it, hold the elements of `values` instead of its
/// own. They have its shape, on any device and in any dtype; its `grad()` is converted to match.
void replace_elements(const Tensor& tensor, const Tensor& values);

}  // namespace weft
