#include "ops/optimizer_steps.h"

#include <cmath>

#include "dispatch/apply.h"
#include "ops/checks.h"
#include "weft/core/grad_mode.h"
#include "weft/ops/elementwise.h"

namespace weft {
namespace {

template <class Attributes>
struct OptimizerStep {
  static constexpr bool differentiable = false;
  std::string_view name;
  Attributes attributes;
  std::span<const Tensor> updated;

  [[nodiscard]] NoResult infer(Inputs gradients) const {
    for (size_t i = 0; i < updated.size(); ++i) {
      const Layout& tensor = impl(updated[i], name);
      const Layout& gradient = gradients[static_cast<int>(i) % gradients.size()];
      require_floating(name, "a parameter", tensor.dtype);
      if (tensor.shape != gradient.shape) {
        fail<ShapeError>("{}: cannot update {} from a gradient of shape {}", name, tensor.shape,
                         gradient.shape);
      }
    }
    return {};
  }
  [[nodiscard]] Attributes kernel(Inputs /*in*/) const { return attributes; }
};

template <class Attributes>
void run_step(std::string_view name, const Attributes& step, std::span<Tensor> gradients,
              std::span<const Tensor> updated) {
  if (gradients.empty()) return;
  dispatch(ErasedOp(OptimizerStep<Attributes>{name, step, updated}), gradients, updated);
}

}  // namespace

void sgd_step(const kernel::SgdStep& step, std::span<Tensor> gradients,
              std::span<const Tensor> updated) {
  run_step("SGD", step, gradients, updated);
}

void adam_step(const kernel::AdamStep& step, std::span<Tensor> gradients,
               std::span<const Tensor> updated) {
  run_step(step.decoupled_decay ? "AdamW" : "Adam", step, gradients, updated);
}

void amsgrad_step(const kernel::AdamStep& step, std::span<Tensor> gradients,
                  std::span<const Tensor> updated) {
  const NoGrad no_grad;
  const auto steps = static_cast<double>(step.step);
  const double step_size = step.lr / (1 - std::pow(step.beta1, steps));
  const double root_bias = std::sqrt(1 - std::pow(step.beta2, steps));
  const size_t count = gradients.size();
  for (size_t i = 0; i < count; ++i) {
    // As in the kernels, a half type is widened on the way in and rounded once.
    const auto stored = [&](size_t kind) -> const Tensor& { return updated[kind * count + i]; };
    const DType wide = compute_dtype(stored(0).dtype());
    const std::array values{stored(0).to(wide), stored(1).to(wide), stored(2).to(wide),
                            stored(3).to(wide)};
    const auto& [parameter, first, second, largest] = values;

    Tensor gradient = gradients[i].to(wide);
    if (step.decoupled_decay) {
      parameter.mul_(1 - step.lr * step.weight_decay);
    } else if (step.weight_decay != 0) {
      gradient = add(std::move(gradient), parameter, {.alpha = step.weight_decay});
    }
    first.lerp_(gradient, 1 - step.beta1);
    second.mul_(step.beta2).add_(gradient * gradient, {.alpha = 1 - step.beta2});
    largest.clamp_(second);
    parameter.sub_(first / (sqrt(largest) / root_bias + step.eps), {.alpha = step_size});
    if (wide == stored(0).dtype()) continue;
    for (size_t kind = 0; kind < values.size(); ++kind) stored(kind).copy_(values[kind]);
  }
}

void rmsprop_step(const kernel::RmspropStep& step, std::span<Tensor> gradients,
                  std::span<const Tensor> updated) {
  run_step("RMSprop", step, gradients, updated);
}

}  // namespace weft
