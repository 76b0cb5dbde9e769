// Each rate is worked out from the one before, so that schedules combine, and `set_lr` lasts.

#include "weft/optim/lr_scheduler.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/fail.h"
#include "optim/fields.h"
#include "optim/param_group.h"

namespace weft::optim {

using detail::Fields;
using detail::OptimizerAccess;

void LRScheduler::start() {
  fields().check();
  last_epoch_ = 0;
  set_rates();
}

void LRScheduler::step() {
  ++last_epoch_;
  set_rates();
}

void LRScheduler::set_rates() {
  for (ParamGroup& group : OptimizerAccess::groups(*optimizer_)) {
    if (!group.initial_lr) group.initial_lr = group.lr;
    const double lr = next_lr(*group.lr, *group.initial_lr);
    check_not_negative(name_, "the next lr", lr);
    group.lr = lr;
  }
}

std::vector<double> LRScheduler::get_last_lr() const { return rates_of(*optimizer_); }

void LRScheduler::add_fields(Fields& /*fields*/) {}

Fields LRScheduler::fields() {
  Fields all(name_);
  add_fields(all("last_epoch", last_epoch_, Fields::counter));
  return all;
}

NamedTensors LRScheduler::state_dict() const {
  return const_cast<LRScheduler&>(*this).fields().state_dict();
}

void LRScheduler::load_state_dict(const NamedTensors& state) { fields().load_state_dict(state); }

StepLR::StepLR(Optimizer& optimizer, int64_t step_size, const StepLROptions& options)
    : LRScheduler("StepLR", optimizer), step_size_(step_size), gamma_(options.gamma) {
  start();
}

double StepLR::next_lr(double lr, double /*initial_lr*/) const {
  return last_epoch() > 0 && last_epoch() % step_size_ == 0 ? lr * gamma_ : lr;
}

void StepLR::add_fields(Fields& fields) {
  fields("step_size", step_size_, Fields::positive)("gamma", gamma_, Fields::not_negative);
}

ExponentialLR::ExponentialLR(Optimizer& optimizer, double gamma)
    : LRScheduler("ExponentialLR", optimizer), gamma_(gamma) {
  start();
}

double ExponentialLR::next_lr(double lr, double /*initial_lr*/) const {
  return last_epoch() > 0 ? lr * gamma_ : lr;
}

void ExponentialLR::add_fields(Fields& fields) { fields("gamma", gamma_, Fields::not_negative); }

CosineAnnealingLR::CosineAnnealingLR(Optimizer& optimizer, int64_t t_max,
                                     const CosineAnnealingLROptions& options)
    : LRScheduler("CosineAnnealingLR", optimizer), t_max_(t_max), eta_min_(options.eta_min) {
  start();
}

double CosineAnnealingLR::next_lr(double lr, double initial_lr) const {
  if (last_epoch() == 0) return lr;
  const auto height = [&](int64_t step) {
    const double angle = std::numbers::pi * static_cast<double>(step) / static_cast<double>(t_max_);
    return (1 + std::cos(angle)) / 2;
  };
  // The trough has no height to scale.
  const int64_t before = last_epoch() - 1;
  const bool leaves_trough = before % t_max_ == 0 && before / t_max_ % 2 == 1;
  const double next = leaves_trough
                          ? lr + (initial_lr - eta_min_) * (1 - height(1))
                          : eta_min_ + (lr - eta_min_) * (height(last_epoch()) / height(before));
  // Rounding can take a rate that comes back to 0 just below it.
  return std::max(next, 0.0);
}

void CosineAnnealingLR::add_fields(Fields& fields) {
  fields("T_max", t_max_, Fields::positive)("eta_min", eta_min_, Fields::not_negative);
}

LinearLR::LinearLR(Optimizer& optimizer, const LinearLROptions& options)
    : LRScheduler("LinearLR", optimizer), options_(options) {
  start();
}

double LinearLR::next_lr(double lr, double /*initial_lr*/) const {
  if (last_epoch() == 0) return lr * options_.start_factor;
  if (last_epoch() > options_.total_iters) return lr;
  const auto factor = [&](int64_t step) {
    return std::lerp(options_.start_factor, options_.end_factor,
                     static_cast<double>(step) / static_cast<double>(options_.total_iters));
  };
  return lr * (factor(last_epoch()) / factor(last_epoch() - 1));
}

void LinearLR::add_fields(Fields& fields) {
  fields("start_factor", options_.start_factor,
         {[](double x) { return x > 0 && x <= 1; }, "above 0 and at most 1"});
  fields("end_factor", options_.end_factor,
         {[](double x) { return x >= 0 && x <= 1; }, "from 0 to 1"});
  fields("total_iters", options_.total_iters, Fields::not_negative);
}

LambdaLR::LambdaLR(Optimizer& optimizer, std::function<double(int64_t)> lr_lambda)
    : LRScheduler("LambdaLR", optimizer), lr_lambda_(std::move(lr_lambda)) {
  if (!lr_lambda_) fail<Error>("LambdaLR: lr_lambda is an empty function");
  start();
}

double LambdaLR::next_lr(double /*lr*/, double initial_lr) const {
  return initial_lr * lr_lambda_(last_epoch());
}

SequentialLR::SequentialLR(Optimizer& optimizer, std::vector<Stage> schedulers,
                           std::vector<int64_t> milestones)
    : LRScheduler("SequentialLR", optimizer),
      stages_(std::move(schedulers)),
      milestones_(std::move(milestones)) {
  if (stages_.size() != milestones_.size() + 1) {
    fail<Error>("SequentialLR: got {} schedules and {} milestones; one goes between each two",
                stages_.size(), milestones_.size());
  }
  if (!std::ranges::is_sorted(milestones_)) {
    fail<Error>("SequentialLR: the milestones must rise, since each counts from the first step");
  }
  for (const Stage& stage : stages_) {
    if (stage.schedule_->optimizer_ != &optimizer) {
      fail<Error>("SequentialLR: its {} is for another optimiser", stage.schedule_->name_);
    }
  }
  start();
}

/// Each stage starts from here.
double SequentialLR::next_lr(double /*lr*/, double initial_lr) const { return initial_lr; }

void SequentialLR::set_rates() {
  const auto passed = static_cast<size_t>(std::ranges::count_if(
      milestones_, [&](int64_t milestone) { return milestone <= last_epoch(); }));
  LRScheduler& current = *stages_[passed].schedule_;
  if (last_epoch() == 0 || std::ranges::count(milestones_, last_epoch()) > 0) {
    LRScheduler::set_rates();
    current.start();
  } else {
    current.step();
  }
}

void SequentialLR::add_fields(Fields& fields) {
  for (size_t i = 0; i < milestones_.size(); ++i) {
    fields(text("milestones.{}", i), milestones_[i], Fields::not_negative);
  }
  const std::string outer = fields.prefix;
  for (size_t i = 0; i < stages_.size(); ++i) {
    LRScheduler& stage = *stages_[i].schedule_;
    fields.prefix = text("{}schedulers.{}.", outer, i);
    stage.add_fields(fields("last_epoch", stage.last_epoch_, Fields::counter));
  }
}

}  // namespace weft::optim
