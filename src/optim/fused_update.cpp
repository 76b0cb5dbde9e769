#include "optim/fused_update.h"

#include "core/blocks.h"
#include "core/tensor_impl.h"
#include "optim/param_group.h"
#include "weft/ops/creation.h"
#include "weft/ops/elementwise.h"

namespace weft::optim {
namespace {

struct Update {
  const Tensor* parameter;
  detail::ParameterState* state;
  Tensor gradient;  ///< Absent once it has been handed to a launch.
};

/// Makes a moment on first use, and converts it if `Module::to` has converted its parameter.
const Tensor& matched(Tensor& moment, const Tensor& parameter) {
  const TensorImpl& model = impl(parameter);
  if (!moment.defined()) {
    moment = zeros_like(parameter);
  } else if (impl(moment).device != model.device || impl(moment).dtype != model.dtype) {
    moment = moment.to(model.device, model.dtype);
  }
  return moment;
}

/// Launches the first of `updates`, together with each later one that can join it.
void launch_with_first(std::span<Update> updates, const ParamGroup& group, Launch launch) {
  const size_t moment_count = moment_names(group).size();
  const Device device = impl(*updates.front().parameter).device;
  const int64_t steps = updates.front().state->steps;

  Vector<Update*> joined;
  joined.reserve(updates.size());
  for (Update& update : updates) {
    if (update.gradient.defined() && update.state->steps == steps &&
        impl(*update.parameter).device == device) {
      joined.push_back(&update);
    }
  }

  const size_t count = joined.size();
  Vector<Tensor> gradients(count);
  Vector<Tensor> updated(count * (1 + moment_count));
  for (size_t i = 0; i < count; ++i) {
    auto& [parameter, state, gradient] = *joined[i];
    gradients[i] = std::move(gradient);
    if (*group.maximize) gradients[i] = -std::move(gradients[i]);
    updated[i] = *parameter;
    for (size_t k = 0; k < moment_count; ++k) {
      updated[((1 + k) * count) + i] = matched(state->moments[k], *parameter);
    }
  }
  launch(group, steps + 1, gradients, updated);
  for (const Update* const update : joined) ++update->state->steps;
}

}  // namespace

void fused_update(Optimizer& optimizer, Launch launch) {
  auto state = detail::OptimizerAccess::states(optimizer).begin();
  for (const ParamGroup& group : optimizer.param_groups()) {
    Vector<Update> updates;
    updates.reserve(group.params.size());
    for (const Tensor& parameter : group.params) {
      updates.push_back({&parameter, &*state++, parameter.grad()});
    }
    for (size_t i = 0; i < updates.size(); ++i) {
      if (updates[i].gradient.defined()) {
        launch_with_first(std::span(updates).subspan(i), group, launch);
      }
    }
  }
}

}  // namespace weft::optim
