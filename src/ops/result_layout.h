#pragma once

#include <string_view>

#include "core/fail.h"
#include "core/layout.h"

namespace weft {

/// `contiguous_layout`, with errors that name `op`. A composite op calls it for the check alone,
/// before it spends gigabytes on the way to a result that cannot exist.
inline Layout result_layout(std::string_view op, const Shape& shape, DType dtype) {
  try {
    return contiguous_layout(shape, dtype);
  } catch (const ShapeError& error) {
    fail<ShapeError>("{}: {}", op, error.what());
  }
}

}  // namespace weft
