#include "weft/optim/optimizer.h"

#include <map>

#include "core/fail.h"
#include "core/tensor_impl.h"
#include "optim/param_group.h"

namespace weft::optim {
namespace {

void check_distinct_leaves(std::string_view name, const std::vector<Tensor>& parameters) {
  std::map<const TensorImpl*, size_t> positions;
  for (size_t i = 0; i < parameters.size(); ++i) {
    const Tensor& parameter = parameters[i];
    const auto [earlier, is_new] = positions.emplace(&impl(parameter, name), i);
    if (!is_new) {
      fail<Error>("{}: parameters {} and {} are the same tensor; list it once, in one group", name,
                  earlier->second, i);
    }
    if (!parameter.is_leaf()) {
      fail<AutogradError>(
          "{}: parameter {} was computed from other tensors, so it collects no gradient; "
          "pass a leaf, such as x.detach().requires_grad_()",
          name, i);
    }
  }
}

void check_group_exists(std::string_view op, size_t group, size_t count) {
  if (group >= count) fail<IndexError>("{}: there is no group {} among {}", op, group, count);
}

}  // namespace

Optimizer::Optimizer(std::string_view name, std::vector<Tensor> parameters, double lr)
    : Optimizer(name, one_group(std::move(parameters)), ParamGroup{.lr = lr}) {}

Optimizer::Optimizer(std::string_view name, std::vector<ParamGroup> groups, ParamGroup defaults)
    : name_(name), defaults_(std::move(defaults)) {
  if (!defaults_.lr) fail<Error>("{}: its defaults have no lr", name);
  check_options(name, defaults_);
  for (ParamGroup& group : groups) add_param_group(std::move(group));
  if (parameters_.empty()) {
    fail<Error>("{}: got no parameters; a module has only those that its members() names", name);
  }
}

void Optimizer::add_param_group(ParamGroup group) {
  for_each_option([&](std::string_view option, auto member, Saved /*saved*/) {
    if (!(group.*member)) {
      group.*member = defaults_.*member;
    } else if (!(defaults_.*member)) {
      fail<Error>("{}: group {} sets {}, which is not one of its options", name_, groups_.size(),
                  option);
    }
  });
  check_options(name_, group);
  std::vector<Tensor> all = parameters_;
  all.insert(all.end(), group.params.begin(), group.params.end());
  check_distinct_leaves(name_, all);

  states_.resize(all.size());
  groups_.push_back(std::move(group));
  parameters_ = std::move(all);
}

void Optimizer::zero_grad() {
  for (const Tensor& parameter : parameters_) parameter.set_grad({});
}

double Optimizer::lr(size_t group) const {
  check_group_exists("lr", group, groups_.size());
  return *groups_[group].lr;
}

void Optimizer::set_lr(double lr, std::optional<size_t> group) {
  check_not_negative("set_lr", "lr", lr);
  if (group) {
    check_group_exists("set_lr", *group, groups_.size());
    groups_[*group].lr = lr;
  } else {
    for (ParamGroup& each : groups_) each.lr = lr;
  }
}

}  // namespace weft::optim
