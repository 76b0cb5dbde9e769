#pragma once

#include <cstdint>

#include "weft/core/shape.h"

// Shapes that several op families build.
namespace weft {

[[nodiscard]] inline Shape followed_by(Shape first, const Shape& rest) {
  for (const int64_t size : rest) first.push_back(size);
  return first;
}

/// The shape in which `count` values broadcast along `dim` of a tensor of `rank` dimensions.
[[nodiscard]] inline Shape column_shape(int64_t count, int64_t dim, int64_t rank) {
  Shape column = count;
  for (int64_t d = dim + 1; d < rank; ++d) column.push_back(1);
  return column;
}

}  // namespace weft
