#pragma once

#include "backends/cpu/kernels.h"

// Softmax along a dimension that is not the fastest. The lanes go across that dimension.
namespace weft::cpu {

[[nodiscard]] inline bool goes_down_columns(const kernel::Softmax& op, const View& result) {
  // Longer columns would need a better sum, and fewer would leave lanes idle.
  return result.rank() > 1 && result.shape[op.dim] > 1 && result.shape[op.dim] <= 2048 &&
         result.strides[op.dim] >= 16 && result.is_dense();
}

void softmax_down_columns(const kernel::Softmax& op, const View& input, const View& result);

}  // namespace weft::cpu
