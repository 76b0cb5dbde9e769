#pragma once

#include <cstdint>
#include <string_view>

#include "weft/core/tensor.h"

namespace weft {

/// A view of `x` as `shape` if there is one, or else a copy. Unlike `Tensor::reshape`, it gives `x`
/// itself if the shape is the same, and the copy may be written to through a temporary.
[[nodiscard]] Tensor reshaped(Tensor x, const Shape& shape);

/// A set of dimensions, with bit `d` for dimension `d`. Throws if `dims` repeats one.
[[nodiscard]] uint32_t dim_set(std::string_view op, const Dims& dims, int rank);

[[nodiscard]] constexpr bool contains(uint32_t dims, int dim) { return (dims >> dim & 1) != 0; }

}  // namespace weft
