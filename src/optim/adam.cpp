#include "weft/optim/adam.h"

#include "core/fail.h"
#include "ops/optimizer_steps.h"
#include "optim/fused_update.h"

namespace weft::optim {
namespace {

std::string_view name_of(bool decoupled_decay) { return decoupled_decay ? "AdamW" : "Adam"; }

bool is_decay_rate(double beta) { return beta >= 0 && beta < 1; }

}  // namespace

Adam::Adam(std::vector<Tensor> parameters, const AdamOptions& options)
    : Adam(std::move(parameters), options, false) {}

AdamW::AdamW(std::vector<Tensor> parameters, const AdamWOptions& options)
    : Adam(std::move(parameters),
           {.lr = options.lr,
            .betas = options.betas,
            .eps = options.eps,
            .weight_decay = options.weight_decay},
           true) {}

Adam::Adam(std::vector<Tensor> parameters, const AdamOptions& options, bool decoupled_decay)
    : Optimizer(name_of(decoupled_decay), std::move(parameters), options.lr),
      options_(options),
      decoupled_decay_(decoupled_decay),
      states_(this->parameters().size()) {
  const std::string_view name = name_of(decoupled_decay);
  check_not_negative(name, "eps", options.eps);
  check_not_negative(name, "weight_decay", options.weight_decay);
  const auto [beta1, beta2] = options.betas;
  if (!is_decay_rate(beta1) || !is_decay_rate(beta2)) {
    fail<Error>("{}: betas are {} and {}; each must be at least 0 and below 1", name, beta1, beta2);
  }
}

void Adam::step() {
  fused_update(parameters(), states_, 2,
               [&](int64_t step, std::span<Tensor> gradients, std::span<const Tensor> updated) {
                 adam_step({.lr = lr(),
                            .beta1 = options_.betas.first,
                            .beta2 = options_.betas.second,
                            .eps = options_.eps,
                            .weight_decay = options_.weight_decay,
                            .decoupled_decay = decoupled_decay_,
                            .step = step},
                           gradients, updated);
               });
}

}  // namespace weft::optim
