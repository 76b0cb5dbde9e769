// An optimiser's state dict. Parameters are known by position, which is the same in every process.

#include "core/fail.h"
#include "optim/param_group.h"
#include "optim/state_reader.h"
#include "weft/core/grad_mode.h"
#include "weft/ops/creation.h"

namespace weft::optim {
namespace {

using detail::ParameterState;

/// Adam and AdamW keep the same things, so a key tells them apart.
std::string kind_key(std::string_view name) { return text("kind.{}", name); }

std::string group_key(size_t group, std::string_view option) {
  return text("param_groups.{}.{}", group, option);
}

std::string state_key(size_t parameter, std::string_view name) {
  return text("state.{}.{}", parameter, name);
}

void read_options(StateReader& reader, const NamedTensors& state, size_t index, ParamGroup& group) {
  reader.take(group_key(index, "params"), {std::ssize(group.params)});
  for_each_option([&](std::string_view option, auto member, Saved saved) {
    auto& value = group.*member;
    if (!value) return;
    const std::string key = group_key(index, option);
    if (saved == Saved::when_on && !state.contains(key)) {
      value.emplace();
    } else {
      reader.read(key, *value);
    }
  });
  group.initial_lr.reset();
  if (const std::string key = group_key(index, "initial_lr"); state.contains(key)) {
    reader.read(key, group.initial_lr.emplace());
  }
}

/// A copy that is laid out like the parameter. One on the meta device may yet be given values.
Tensor copy_for(const Tensor& parameter, const Tensor& moment) {
  const NoGrad no_grad;
  if (parameter.device().is_meta()) return moment.clone();
  const Tensor copy = empty_like(parameter);
  return copy.copy_(moment.to(parameter.device()));
}

}  // namespace

NamedTensors Optimizer::state_dict() const {
  NamedTensors state{{kind_key(name_), stored(true)}};
  size_t position = 0;
  for (size_t g = 0; g < groups_.size(); ++g) {
    const ParamGroup& group = groups_[g];
    const size_t end = position + group.params.size();
    state.set(group_key(g, "params"), arange(static_cast<int64_t>(position),
                                             static_cast<int64_t>(end), {.device = Device::cpu()}));
    for_each_option([&](std::string_view option, auto member, Saved saved) {
      const auto& value = group.*member;
      if (!value || (saved == Saved::when_on && *value == std::decay_t<decltype(*value)>{})) return;
      state.set(group_key(g, option), stored(*value));
    });
    if (group.initial_lr) state.set(group_key(g, "initial_lr"), stored(*group.initial_lr));

    const auto names = moment_names(group);
    for (; position < end; ++position) {
      const auto& [steps, moments] = states_[position];
      if (steps == 0) continue;
      state.set(state_key(position, "step"), stored(steps));
      for (size_t k = 0; k < names.size(); ++k) {
        state.set(state_key(position, names[k]), moments[k].detach());
      }
    }
  }
  return state;
}

void Optimizer::load_state_dict(const NamedTensors& state) {
  StateReader reader(name_, state);
  reader.take(kind_key(name_), {});
  std::vector<ParamGroup> groups = groups_;
  std::vector<ParameterState> states;
  for (size_t g = 0; g < groups.size(); ++g) {
    read_options(reader, state, g, groups[g]);
    const auto names = moment_names(groups[g]);
    for (const Tensor& parameter : groups[g].params) {
      const size_t position = states.size();
      auto& [steps, moments] = states.emplace_back();
      const std::string key = state_key(position, "step");
      if (!state.contains(key)) continue;
      reader.read(key, steps);
      if (steps < 0 || steps > INT64_MAX / 2) {
        fail<Error>("load_state_dict: {} is {}, which is not a count of steps", key, steps);
      }
      for (size_t k = 0; k < names.size(); ++k) {
        moments[k] = reader.take(state_key(position, names[k]), parameter.shape());
      }
    }
  }
  reader.finish();
  for (const ParamGroup& group : groups) check_options("load_state_dict", group);

  for (size_t i = 0; i < states.size(); ++i) {
    for (Tensor& moment : states[i].moments) {
      if (moment.defined()) moment = copy_for(parameters_[i], moment);
    }
  }
  groups_ = std::move(groups);
  states_ = std::move(states);
}

}  // namespace weft::optim
