#pragma once

#include <string_view>
#include <vector>

#include "core/blocks.h"
#include "weft/optim/optimizer.h"

namespace weft {

struct detail::OptimizerAccess {
  static std::vector<optim::ParamGroup>& groups(optim::Optimizer& optimizer) {
    return optimizer.groups_;
  }
  /// One for each of `parameters()`.
  static std::vector<ParameterState>& states(optim::Optimizer& optimizer) {
    return optimizer.states_;
  }
};

namespace optim {

/// Calls `visit(name, member)` with each option of a `ParamGroup`.
void for_each_option(const auto& visit) {
  visit("lr", &ParamGroup::lr);
  visit("momentum", &ParamGroup::momentum);
  visit("dampening", &ParamGroup::dampening);
  visit("betas", &ParamGroup::betas);
  visit("alpha", &ParamGroup::alpha);
  visit("eps", &ParamGroup::eps);
  visit("weight_decay", &ParamGroup::weight_decay);
  visit("nesterov", &ParamGroup::nesterov);
  visit("centered", &ParamGroup::centered);
  visit("amsgrad", &ParamGroup::amsgrad);
  visit("maximize", &ParamGroup::maximize);
}

[[nodiscard]] inline std::vector<ParamGroup> one_group(std::vector<Tensor> parameters) {
  return {ParamGroup{.params = std::move(parameters)}};
}

void check_not_negative(std::string_view op, std::string_view option, double value);

/// Throws in the name of `op` if an option is out of range.
void check_options(std::string_view op, const ParamGroup& group);

/// The tensors that each parameter of the group keeps, in the order that the kernels take them.
[[nodiscard]] Vector<std::string_view> moment_names(const ParamGroup& group);

/// The rate of each group.
[[nodiscard]] std::vector<double> rates_of(const Optimizer& optimizer);

}  // namespace optim
}  // namespace weft
