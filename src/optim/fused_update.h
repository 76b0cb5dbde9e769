#pragma once

#include <cstdint>
#include <span>

#include "core/function_ref.h"
#include "weft/optim/optimizer.h"

namespace weft::optim {

/// Runs one kernel of ops/optimizer_steps.h. `step` counts from 1.
using Launch = FunctionRef<void(const ParamGroup& group, int64_t step, std::span<Tensor> gradients,
                                std::span<const Tensor> updated)>;

/// Steps every parameter that has a gradient, with one `launch` for all that share a group, a
/// device and a step count. Their moments start at zero.
void fused_update(Optimizer& optimizer, Launch launch);

}  // namespace weft::optim
