#pragma once

#include <cstdint>

namespace weft::kernel {

/// n gradients -> n parameters, and then their n velocities if there is momentum, all updated.
struct SgdStep {
  double lr;
  double momentum;
  double dampening;
  double weight_decay;
  bool nesterov;
  bool first;  ///< The velocities hold nothing yet.
};

/// n gradients -> n parameters, their n first moments, their n second moments, and then with
/// `amsgrad` the n largest second moments so far, all updated.
struct AdamStep {
  double lr;
  double beta1;
  double beta2;
  double eps;
  double weight_decay;
  bool decoupled_decay;  ///< AdamW.
  bool amsgrad;
  int64_t step;  ///< From 1.
};

/// n gradients -> n parameters, their n mean squares, then n velocities if there is momentum, then
/// n mean gradients if it is centred, all updated.
struct RmspropStep {
  double lr;
  double alpha;
  double eps;
  double weight_decay;
  double momentum;
  bool centered;
};

}  // namespace weft::kernel

#define WEFT_OPTIMIZERS_KERNELS(X) X(SgdStep) X(AdamStep) X(RmspropStep)
