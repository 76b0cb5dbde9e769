#pragma once

#include <span>

#include "dispatch/kernels.h"
#include "weft/core/tensor.h"

// One fused launch updates many parameters of one device. `updated` holds the parameters and then
// each kind of state, in the order that the kernel's contract gives. Nothing is recorded.
namespace weft {

void sgd_step(const kernel::SgdStep& step, std::span<Tensor> gradients,
              std::span<const Tensor> updated);

void adam_step(const kernel::AdamStep& step, std::span<Tensor> gradients,
               std::span<const Tensor> updated);

void rmsprop_step(const kernel::RmspropStep& step, std::span<Tensor> gradients,
                  std::span<const Tensor> updated);

}  // namespace weft
