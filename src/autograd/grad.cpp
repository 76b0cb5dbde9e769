#include "weft/autograd/grad.h"

#include "autograd/engine.h"
#include "core/fail.h"
#include "ops/temporaries.h"
#include "weft/core/autocast.h"

namespace weft {

void Tensor::backward(const BackwardOptions& options) const { backward(Tensor(), options); }

void Tensor::backward(const Tensor& gradient, const BackwardOptions& options) const {
  const NoGrad unrecorded;
  const Autocast as_recorded(float32);
  backward_into_leaves(root_of("backward", *this, gradient), options.retain_graph.value_or(false));
}

std::vector<Tensor> grad(const std::vector<Tensor>& outputs, const std::vector<Tensor>& inputs,
                         const GradOptions& options) {
  const std::vector<Tensor>& given = options.grad_outputs;
  if (!given.empty() && given.size() != outputs.size()) {
    fail<AutogradError>("grad: got {} grad_outputs for {} outputs", given.size(), outputs.size());
  }
  Vector<Root> roots;
  for (size_t i = 0; i < outputs.size(); ++i) {
    roots.push_back(root_of("grad", outputs[i], given.empty() ? Tensor() : given[i]));
  }
  Vector<Edge> targets;
  for (const Tensor& input : inputs) {
    if (!input.defined()) fail_undefined("grad");
    if (!input.requires_grad()) {
      fail<AutogradError>("grad: input {} does not have requires_grad; set it before using it",
                          targets.size());
    }
    targets.push_back(edge_of(input));
  }

  const EnableGrad recording(options.create_graph);
  const Autocast as_recorded(float32);
  Vector<Tensor> gradients =
      backward_to(targets, roots, options.retain_graph.value_or(options.create_graph));
  for (size_t i = 0; i < gradients.size(); ++i) {
    if (gradients[i].defined()) {
      gradients[i] = as_new_result(std::move(gradients[i]));
    } else if (!options.allow_unused) {
      fail<AutogradError>(
          "grad: the outputs do not depend on input {}; call requires_grad_() on it before "
          "computing them, or pass {{.allow_unused = true}} to get an absent tensor for it",
          i);
    }
  }
  return {gradients.begin(), gradients.end()};
}

}  // namespace weft
