#include "weft/optim/optimizer.h"

#include <map>

#include "core/fail.h"
#include "core/tensor_impl.h"
#include "optim/fused_update.h"

namespace weft::optim {

Optimizer::Optimizer(std::string_view name, std::vector<Tensor> parameters, double lr)
    : parameters_(std::move(parameters)), lr_(lr) {
  check_not_negative(name, "lr", lr);
  if (parameters_.empty()) {
    fail<Error>("{}: got no parameters; a module has only those that its members() names", name);
  }

  std::map<const TensorImpl*, size_t> positions;
  for (size_t i = 0; i < parameters_.size(); ++i) {
    const Tensor& parameter = parameters_[i];
    const auto [earlier, is_new] = positions.emplace(&impl(parameter, name), i);
    if (!is_new) {
      fail<Error>("{}: parameters {} and {} are the same tensor; list it once", name,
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

void Optimizer::zero_grad() {
  for (const Tensor& parameter : parameters_) parameter.set_grad({});
}

void Optimizer::set_lr(double lr) {
  check_not_negative("set_lr", "lr", lr);
  lr_ = lr;
}

}  // namespace weft::optim
