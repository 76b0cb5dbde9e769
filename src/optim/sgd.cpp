#include "weft/optim/sgd.h"

#include "ops/optimizer_steps.h"
#include "optim/fused_update.h"
#include "optim/param_group.h"

namespace weft::optim {

SGD::SGD(std::vector<Tensor> parameters, const SGDOptions& options)
    : SGD(one_group(std::move(parameters)), options) {}

SGD::SGD(std::vector<ParamGroup> groups, const SGDOptions& options)
    : Optimizer("SGD", std::move(groups),
                {.lr = options.lr,
                 .momentum = options.momentum,
                 .dampening = options.dampening,
                 .weight_decay = options.weight_decay,
                 .nesterov = options.nesterov,
                 .maximize = options.maximize}) {}

void SGD::step() {
  fused_update(*this, [](const ParamGroup& group, int64_t step, auto gradients, auto updated) {
    sgd_step({.lr = *group.lr,
              .momentum = *group.momentum,
              .dampening = *group.dampening,
              .weight_decay = *group.weight_decay,
              .nesterov = *group.nesterov,
              .first = step == 1},
             gradients, updated);
  });
}

}  // namespace weft::optim
