#pragma once

#include <cstdint>

#include "core/tensor_impl.h"
#include "ops/shapes.h"
#include "weft/ops/creation.h"

// Tables that depend on sizes alone. They are worked out on the host, and sent to the device.
namespace weft {

/// `entry(i)` for each `i` below `count`, shaped to broadcast along `dim` of `x`.
template <class Entry>
[[nodiscard]] Tensor table_along(const Tensor& x, int dim, int64_t count, DType dtype,
                                 const Entry& entry) {
  return detail::tabulate(column_shape(count, dim, x.dim()),
                          [&, i = int64_t{0}]() mutable { return entry(i++); },
                          {.dtype = dtype, .device = x.device()});
}

}  // namespace weft
