#include "weft/nn/clip_grad.h"

#include <cmath>

#include "core/dtype.h"
#include "core/fail.h"
#include "weft/ops/creation.h"
#include "weft/ops/elementwise.h"
#include "weft/ops/reduction.h"
#include "weft/ops/shape.h"

namespace weft::nn::utils {
namespace {

std::vector<Tensor> gradients_to_clip(std::string_view op, const std::vector<Tensor>& parameters,
                                      double limit) {
  if (!(limit >= 0)) fail<Error>("{}: the limit is {}; it must be 0 or more", op, limit);
  std::vector<Tensor> gradients;
  for (const Tensor& parameter : parameters) {
    Tensor gradient = parameter.grad();
    if (gradient.defined() && gradient.numel() > 0) gradients.push_back(std::move(gradient));
  }
  return gradients;
}

}  // namespace

Tensor clip_grad_norm_(const std::vector<Tensor>& parameters, double max_norm,
                       const ClipGradNormOptions& options) {
  const std::vector<Tensor> gradients = gradients_to_clip("clip_grad_norm_", parameters, max_norm);
  if (gradients.empty()) return zeros({}, {.device = Device::cpu()});

  const Device device = gradients[0].device();
  std::vector<Tensor> norms;
  norms.reserve(gradients.size());
  for (const Tensor& gradient : gradients) {
    const NormOptions wide{.p = options.norm_type, .dtype = compute_dtype(gradient.dtype())};
    norms.push_back(norm(gradient, wide).to(device));
  }
  Tensor total = norm(stack(std::move(norms)), {.p = options.norm_type});
  if (options.error_if_nonfinite && !device.is_meta() && !std::isfinite(total.item<double>())) {
    fail<AutogradError>("clip_grad_norm_: the gradients' norm is {}, so they cannot be clipped",
                        total.item<double>());
  }

  const Tensor factor = minimum(max_norm / (total + 1e-6), 1);
  // A GPU would have to be waited for, which costs more than the pass that this saves.
  if (device.is_cpu() && factor.item<double>() == 1) return total;
  for (const Tensor& gradient : gradients) gradient.mul_(factor.to(gradient.device()));
  return total;
}

void clip_grad_value_(const std::vector<Tensor>& parameters, double clip_value) {
  for (const Tensor& gradient : gradients_to_clip("clip_grad_value_", parameters, clip_value)) {
    gradient.clamp_(-clip_value, clip_value);
  }
}

}  // namespace weft::nn::utils
