#include "weft/optim/rmsprop.h"

#include "ops/optimizer_steps.h"
#include "optim/fused_update.h"
#include "optim/param_group.h"

namespace weft::optim {

RMSprop::RMSprop(std::vector<Tensor> parameters, const RMSpropOptions& options)
    : RMSprop(one_group(std::move(parameters)), options) {}

RMSprop::RMSprop(std::vector<ParamGroup> groups, const RMSpropOptions& options)
    : Optimizer("RMSprop", std::move(groups),
                {.lr = options.lr,
                 .momentum = options.momentum,
                 .alpha = options.alpha,
                 .eps = options.eps,
                 .weight_decay = options.weight_decay,
                 .centered = options.centered,
                 .maximize = options.maximize}) {}

void RMSprop::step() {
  fused_update(*this, [](const ParamGroup& group, int64_t /*step*/, auto gradients, auto updated) {
    rmsprop_step({.lr = *group.lr,
                  .alpha = *group.alpha,
                  .eps = *group.eps,
                  .weight_decay = *group.weight_decay,
                  .momentum = *group.momentum,
                  .centered = *group.centered},
                 gradients, updated);
  });
}

}  // namespace weft::optim
