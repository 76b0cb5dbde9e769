#pragma once

#include <cstdint>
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

/// When an option that an optimiser has is in its state dict.
enum class Saved : uint8_t { always, when_on };

/// Calls `visit(name, member, saved)` with each option of a `ParamGroup`.
void for_each_option(const auto& visit) {
  visit("lr", &ParamGroup::lr, Saved::always);
  visit("momentum", &ParamGroup::momentum, Saved::always);
  visit("dampening", &ParamGroup::dampening, Saved::always);
  visit("betas", &ParamGroup::betas, Saved::always);
  visit("alpha", &ParamGroup::alpha, Saved::always);
  visit("eps", &ParamGroup::eps, Saved::always);
  visit("weight_decay", &ParamGroup::weight_decay, Saved::always);
  visit("nesterov", &ParamGroup::nesterov, Saved::always);
  visit("centered", &ParamGroup::centered, Saved::always);
  visit("amsgrad", &ParamGroup::amsgrad, Saved::when_on);
  visit("maximize", &ParamGroup::maximize, Saved::when_on);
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
