#pragma once

#include <vector>

#include "weft/core/tensor.h"

// Both work in place, and pass over parameters that have no `grad()`.
namespace weft::nn::utils {

struct ClipGradNormOptions {
  detail::ByName _{};
  double norm_type = 2;  ///< The order of the norm, which may be infinite.
  bool error_if_nonfinite = false;
};

/// Scales the gradients down together, so that their norm as one vector is at most `max_norm`.
/// Returns the norm that they had, on the first one's device.
WEFT_API Tensor clip_grad_norm_(const std::vector<Tensor>& parameters, double max_norm,
                                const ClipGradNormOptions& options = {});

/// Clamps each element of the gradients to within `clip_value` of zero.
WEFT_API void clip_grad_value_(const std::vector<Tensor>& parameters, double clip_value);

}  // namespace weft::nn::utils
