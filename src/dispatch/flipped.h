#pragma once

#include "core/layout.h"
#include "dispatch/kernels.h"

namespace weft {

/// The view whose copy is the result of `op`. No tensor has negative strides, but the source of a
/// back end's copy may.
[[nodiscard]] inline View flipped(const kernel::Flip& op, View view) {
  for (int d = 0; d < view.rank(); ++d) {
    if ((op.dims >> d & 1) == 0) continue;
    int64_t& stride = view.strides[d];
    view.data += (view.shape[d] - 1) * stride * element_size(view.dtype);
    stride = -stride;
  }
  return view;
}

}  // namespace weft
