#include "weft/optim/grad_scaler.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "core/dtype.h"
#include "core/fail.h"
#include "ops/reduction.h"
#include "optim/fields.h"
#include "weft/ops/creation.h"
#include "weft/ops/elementwise.h"

namespace weft::optim {
namespace {

using detail::Fields;

/// The scale is a float32, as in PyTorch.
double rounded(double scale) { return static_cast<float>(std::min<double>(scale, FLT_MAX)); }

/// A sum is finite only if its terms are. It takes one pass, and one wait for each device.
bool all_finite(const std::vector<Tensor>& gradients) {
  std::vector<Tensor> totals;
  for (const Tensor& gradient : gradients) {
    if (gradient.device().is_meta()) continue;
    Tensor total = reduce(Reducer::sum, gradient, {"unscale_", gradient, {}, false},
                          compute_dtype(gradient.dtype()));
    const auto earlier = std::ranges::find(totals, gradient.device(), &Tensor::device);
    if (earlier == totals.end()) {
      totals.push_back(std::move(total));
    } else {
      *earlier = std::move(*earlier) + std::move(total);
    }
  }
  return std::ranges::all_of(
      totals, [](const Tensor& total) { return std::isfinite(total.item<double>()); });
}

}  // namespace

GradScaler::GradScaler(const GradScalerOptions& options)
    : options_(options), scale_(options.init_scale) {
  fields().check();
  scale_ = rounded(scale_);
}

Tensor GradScaler::scale(Tensor loss) const {
  if (!options_.enabled) return loss;
  // A tensor, so that a float16 loss is widened instead of overflowing.
  return std::move(loss) * full({}, scale_, {.dtype = float32, .device = Device::cpu()});
}

GradScaler::Unscaled* GradScaler::find(const Optimizer& optimizer) {
  const auto found = std::ranges::find(unscaled_, &optimizer, &Unscaled::optimizer);
  return found == unscaled_.end() ? nullptr : &*found;
}

void GradScaler::unscale_(const Optimizer& optimizer) {
  if (!options_.enabled) return;
  if (find(optimizer) != nullptr) {
    fail<Error>("unscale_: this optimiser's gradients are already unscaled; call update() first");
  }
  std::vector<Tensor> gradients;
  for (const Tensor& parameter : optimizer.parameters()) {
    Tensor gradient = parameter.grad();
    if (!gradient.defined()) continue;
    if (gradient.dtype() == float16) {
      fail<DTypeError>(
          "unscale_: a float16 gradient would round to zero again; keep the weights in float32, "
          "and use Autocast");
    }
    gradients.push_back(std::move(gradient));
  }
  if (gradients.empty()) {
    fail<AutogradError>("unscale_: no parameter has a gradient; call scale(loss).backward() first");
  }
  for (const Tensor& gradient : gradients) gradient.mul_(rounded(1 / scale_));
  unscaled_.push_back({.optimizer = &optimizer, .finite = all_finite(gradients), .stepped = false});
}

bool GradScaler::step(Optimizer& optimizer) {
  if (options_.enabled) {
    if (find(optimizer) == nullptr) unscale_(optimizer);
    Unscaled& found = *find(optimizer);
    if (std::exchange(found.stepped, true)) {
      fail<Error>("step: this optimiser has already been stepped; call update() first");
    }
    if (!found.finite) return false;
  }
  optimizer.step();
  return true;
}

void GradScaler::update() {
  if (!options_.enabled) return;
  if (unscaled_.empty()) fail<Error>("update: no optimiser has been stepped; call step() first");
  if (!std::ranges::all_of(unscaled_, &Unscaled::finite)) {
    // At zero it could never grow again.
    scale_ = std::max<double>(rounded(scale_ * options_.backoff_factor), FLT_MIN);
    finite_steps_ = 0;
  } else if (++finite_steps_ >= options_.growth_interval) {
    if (const double grown = scale_ * options_.growth_factor; grown <= FLT_MAX) {
      scale_ = rounded(grown);
    }
    finite_steps_ = 0;
  }
  unscaled_.clear();
}

Fields GradScaler::fields() {
  Fields all("GradScaler");
  all("scale", scale_,
      {[](double x) { return x >= FLT_MIN && x <= FLT_MAX; }, "a positive float32"});
  all("growth_factor", options_.growth_factor, {[](double x) { return x > 1; }, "above 1"});
  all("backoff_factor", options_.backoff_factor, Fields::fraction);
  all("growth_interval", options_.growth_interval, Fields::positive);
  all("_growth_tracker", finite_steps_, Fields::counter);
  return all;
}

NamedTensors GradScaler::state_dict() const {
  return const_cast<GradScaler&>(*this).fields().state_dict();
}

void GradScaler::load_state_dict(const NamedTensors& state) {
  fields().load_state_dict(state);
  unscaled_.clear();
}

}  // namespace weft::optim
