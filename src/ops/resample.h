#pragma once

#include <cstdint>
#include <string_view>

#include "core/tensor_impl.h"
#include "ops/gather_scatter.h"
#include "ops/joining.h"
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

/// `count` entries along `dim`, of which entry `i` is `source(i)` of `x`. Channels-last stays so.
template <class Source>
[[nodiscard]] Tensor resampled(std::string_view op, const Tensor& x, int dim, int64_t count,
                               const Source& source) {
  const Layout layout = assembled_layout(replaced(x.shape(), dim, count), x.dtype(), {&x, 1});
  const Tensor index = table_along(x, dim, count, int64, source);
  return gathered(x, {along(op, dim, layout.rank()), layout.shape, {&index, 1}}, layout);
}

}  // namespace weft
