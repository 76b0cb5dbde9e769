#include "weft/optim/adam.h"

#include "ops/optimizer_steps.h"
#include "optim/fused_update.h"
#include "optim/param_group.h"

namespace weft::optim {
namespace {

ParamGroup defaults_from(const auto& options) {
  return {.lr = options.lr,
          .betas = options.betas,
          .eps = options.eps,
          .weight_decay = options.weight_decay,
          .amsgrad = options.amsgrad,
          .maximize = options.maximize};
}

}  // namespace

Adam::Adam(std::vector<Tensor> parameters, const AdamOptions& options)
    : Adam(one_group(std::move(parameters)), options) {}

Adam::Adam(std::vector<ParamGroup> groups, const AdamOptions& options)
    : Adam(std::move(groups), defaults_from(options), false) {}

AdamW::AdamW(std::vector<Tensor> parameters, const AdamWOptions& options)
    : AdamW(one_group(std::move(parameters)), options) {}

AdamW::AdamW(std::vector<ParamGroup> groups, const AdamWOptions& options)
    : Adam(std::move(groups), defaults_from(options), true) {}

Adam::Adam(std::vector<ParamGroup> groups, ParamGroup defaults, bool decoupled_decay)
    : Optimizer(decoupled_decay ? "AdamW" : "Adam", std::move(groups), std::move(defaults)),
      decoupled_decay_(decoupled_decay) {}

void Adam::step() {
  fused_update(*this, [&](const ParamGroup& group, int64_t step, auto gradients, auto updated) {
    adam_step({.lr = *group.lr,
               .beta1 = group.betas->first,
               .beta2 = group.betas->second,
               .eps = *group.eps,
               .weight_decay = *group.weight_decay,
               .decoupled_decay = decoupled_decay_,
               .amsgrad = *group.amsgrad,
               .step = step},
              gradients, updated);
  });
}

}  // namespace weft::optim
