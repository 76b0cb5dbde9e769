#include "ops/optimizer_steps.h"

#include "dispatch/apply.h"
#include "ops/checks.h"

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

void rmsprop_step(const kernel::RmspropStep& step, std::span<Tensor> gradients,
                  std::span<const Tensor> updated) {
  run_step("RMSprop", step, gradients, updated);
}

}  // namespace weft
