#pragma once

#include <span>

#include "dispatch/op.h"

// Two for each multiply-add in matrix products, convolutions and attention, and nothing for other
// work, as PyTorch's FlopCounterMode counts.
namespace weft {

[[nodiscard]] double flops_of(const Kernel& kernel, std::span<const Tensor> inputs,
                              std::span<const Tensor> outputs);

/// For an op that `dispatch` has just given these results, or written to these destinations.
[[nodiscard]] double flops_of(const Op& op, std::span<const Tensor> inputs, const Results& results,
                              std::span<const Tensor> destinations);

}  // namespace weft
