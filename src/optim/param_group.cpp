#include "optim/param_group.h"

#include "core/fail.h"

namespace weft::optim {

void check_not_negative(std::string_view op, std::string_view option, double value) {
  // Written so that NaN fails too.
  if (value >= 0) return;
  fail<Error>("{}: {} is {}; it must be 0 or more", op, option, value);
}

void check_options(std::string_view op, const ParamGroup& group) {
  const double momentum = group.momentum.value_or(0);
  check_not_negative(op, "lr", group.lr.value_or(0));
  check_not_negative(op, "initial_lr", group.initial_lr.value_or(0));
  check_not_negative(op, "momentum", momentum);
  check_not_negative(op, "alpha", group.alpha.value_or(0));
  check_not_negative(op, "eps", group.eps.value_or(0));
  check_not_negative(op, "weight_decay", group.weight_decay.value_or(0));

  const auto is_decay_rate = [](double beta) { return beta >= 0 && beta < 1; };
  if (const auto [beta1, beta2] = group.betas.value_or(std::pair(0.0, 0.0));
      !is_decay_rate(beta1) || !is_decay_rate(beta2)) {
    fail<Error>("{}: betas are {} and {}; each must be at least 0 and below 1", op, beta1, beta2);
  }
  if (const double dampening = group.dampening.value_or(0);
      group.nesterov.value_or(false) && (momentum == 0 || dampening != 0)) {
    fail<Error>("{}: got momentum {} and dampening {}; nesterov needs momentum and no dampening",
                op, momentum, dampening);
  }
}

Vector<std::string_view> moment_names(const ParamGroup& group) {
  if (group.amsgrad.value_or(false)) return {"exp_avg", "exp_avg_sq", "max_exp_avg_sq"};
  if (group.betas) return {"exp_avg", "exp_avg_sq"};
  Vector<std::string_view> names;
  if (group.alpha) names.emplace_back("square_avg");
  if (group.momentum.value_or(0) != 0) names.emplace_back("momentum_buffer");
  if (group.centered.value_or(false)) names.emplace_back("grad_avg");
  return names;
}

std::vector<double> rates_of(const Optimizer& optimizer) {
  std::vector<double> rates;
  rates.reserve(optimizer.param_groups().size());
  for (const ParamGroup& group : optimizer.param_groups()) rates.push_back(*group.lr);
  return rates;
}

}  // namespace weft::optim
