#include "weft/optim/sgd.h"

#include "core/fail.h"
#include "ops/optimizer_steps.h"
#include "optim/fused_update.h"

namespace weft::optim {

SGD::SGD(std::vector<Tensor> parameters, const SGDOptions& options)
    : Optimizer("SGD", std::move(parameters), options.lr),
      options_(options),
      states_(this->parameters().size()) {
  check_not_negative("SGD", "momentum", options.momentum);
  check_not_negative("SGD", "weight_decay", options.weight_decay);
  if (options.nesterov && (options.momentum == 0 || options.dampening != 0)) {
    fail<Error>("SGD: got momentum {} and dampening {}; nesterov needs momentum and no dampening",
                options.momentum, options.dampening);
  }
}

void SGD::step() {
  fused_update(parameters(), states_, options_.momentum == 0 ? 0 : 1,
               [&](int64_t step, std::span<Tensor> gradients, std::span<const Tensor> updated) {
                 sgd_step({.lr = lr(),
                           .momentum = options_.momentum,
                           .dampening = options_.dampening,
                           .weight_decay = options_.weight_decay,
                           .nesterov = options_.nesterov,
                           .first = step == 1},
                          gradients, updated);
               });
}

}  // namespace weft::optim
