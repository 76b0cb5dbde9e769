#include <algorithm>
#include <cmath>

#include "core/fail.h"
#include "optim/fields.h"
#include "optim/param_group.h"
#include "weft/optim/lr_scheduler.h"

namespace weft::optim {

using detail::Fields;

ReduceLROnPlateau::ReduceLROnPlateau(Optimizer& optimizer, const ReduceLROnPlateauOptions& options)
    : optimizer_(&optimizer),
      options_(options),
      maximizes_(options.mode == PlateauMode::max),
      is_relative_(options.threshold_mode == ThresholdMode::rel),
      best_(maximizes_ ? -HUGE_VAL : HUGE_VAL) {
  fields().check();
}

bool ReduceLROnPlateau::improves(double metric) const {
  const double margin = maximizes_ ? options_.threshold : -options_.threshold;
  const double bar = is_relative_ ? best_ * (1 + margin) : best_ + margin;
  return maximizes_ ? metric > bar : metric < bar;
}

void ReduceLROnPlateau::step(double metric) {
  ++last_epoch_;
  const bool improved = improves(metric);
  if (improved) best_ = metric;
  bad_epochs_ = improved || cooldown_left_ > 0 ? 0 : bad_epochs_ + 1;
  if (cooldown_left_ > 0) --cooldown_left_;
  if (bad_epochs_ <= options_.patience) return;

  for (ParamGroup& group : detail::OptimizerAccess::groups(*optimizer_)) {
    const double lowered = std::max(*group.lr * options_.factor, options_.min_lr);
    if (*group.lr - lowered > options_.eps) group.lr = lowered;
  }
  cooldown_left_ = options_.cooldown;
  bad_epochs_ = 0;
}

std::vector<double> ReduceLROnPlateau::get_last_lr() const { return rates_of(*optimizer_); }

Fields ReduceLROnPlateau::fields() {
  Fields all("ReduceLROnPlateau");
  all("maximizes", maximizes_)("is_relative", is_relative_)("best", best_);
  all("factor", options_.factor, Fields::fraction);
  all("patience", options_.patience, Fields::not_negative);
  all("threshold", options_.threshold, Fields::not_negative);
  all("cooldown", options_.cooldown, Fields::not_negative);
  all("min_lr", options_.min_lr, Fields::not_negative);
  all("eps", options_.eps, Fields::not_negative);
  all("last_epoch", last_epoch_, Fields::counter);
  all("num_bad_epochs", bad_epochs_, Fields::counter);
  all("cooldown_counter", cooldown_left_, Fields::not_negative);
  return all;
}

NamedTensors ReduceLROnPlateau::state_dict() const {
  return const_cast<ReduceLROnPlateau&>(*this).fields().state_dict();
}

void ReduceLROnPlateau::load_state_dict(const NamedTensors& state) {
  fields().load_state_dict(state);
}

}  // namespace weft::optim
