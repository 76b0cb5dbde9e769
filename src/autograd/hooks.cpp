#include "autograd/hooks.h"

#include <array>
#include <atomic>
#include <functional>

#include "core/fail.h"
#include "core/thread_state.h"
#include "dispatch/anomaly.h"
#include "weft/autograd/hooks.h"

namespace weft {

struct detail::Hook {
  Hook(int which, std::function<Tensor(const Tensor&)> function)
      : output(which), call(std::move(function)) {}

  int output;
  std::function<Tensor(const Tensor&)> call;
  std::atomic<bool> removed = false;
};

void HookHandle::remove() {
  if (const auto hook = hook_.lock()) hook->removed = true;
}

HookHandle Tensor::add_hook(std::function<Tensor(const Tensor&)> hook) const {
  if (!defined()) fail_undefined("register_hook");
  const Edge edge = edge_of(*this);
  if (!edge.target) {
    fail<AutogradError>("register_hook: this tensor gets no gradient; it needs requires_grad");
  }
  auto& hooks = node_of(edge)->hooks;
  std::erase_if(hooks, [](const auto& old) { return old->removed.load(); });
  HookHandle handle;
  handle.hook_ = hooks.emplace_back(std::make_shared<detail::Hook>(edge.output, std::move(hook)));
  return handle;
}

Tensor safe_to_write(Tensor gradient) {
  if (impl(gradient).is_sole_owner() && impl(gradient).is_dense()) return gradient;
  return gradient.clone();
}

void run_hooks(const Node& node, std::span<Tensor> gradients) {
  // A copy, since a hook may add or remove hooks.
  for (const auto hooks = node.hooks; const auto& hook : hooks) {
    Tensor& gradient = gradients[hook->output];
    if (hook->removed || !gradient.defined()) continue;

    gradient = safe_to_write(std::move(gradient));
    const bool watched = thread_state.detects_anomaly && !any_nan({&gradient, 1});
    Tensor replacement = hook->call(gradient);
    if (watched && any_nan(std::array{gradient, replacement})) {
      fail<AutogradError>("backward: a hook on the result of {} made a NaN", node.name());
    }
    if (!replacement.defined()) continue;
    const View& before = impl(gradient);
    const View& after = impl(replacement);
    if (after.shape != before.shape || after.dtype != before.dtype ||
        after.device != before.device) {
      fail<AutogradError>("backward: a hook got {} {} on {}, but returned {} {} on {}",
                          before.dtype, before.shape, before.device, after.dtype, after.shape,
                          after.device);
    }
    gradient = std::move(replacement);
  }
}

}  // namespace weft
