#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/optim/optimizer.h"

namespace weft::detail {
class Fields;
}

// Schedules of the learning rate. Each borrows its optimiser, which must stay where it is.
namespace weft::optim {

/// The base of the schedules that depend on the count of steps alone. Building one sets the rates
/// for step 0. Two that are both stepped combine, as in PyTorch's `ChainedScheduler`. For a
/// schedule of your own, use `LambdaLR`.
class WEFT_API LRScheduler {
 public:
  LRScheduler(const LRScheduler&) = delete;
  LRScheduler& operator=(const LRScheduler&) = delete;
  virtual ~LRScheduler() = default;

  /// Sets the next rates. Call it after the optimiser's `step()`, once per step or once per epoch.
  void step();

  /// How many times `step()` has been called.
  [[nodiscard]] int64_t last_epoch() const { return last_epoch_; }
  /// The rate of each group.
  [[nodiscard]] std::vector<double> get_last_lr() const;

  /// Its count and its options. The rates are in the optimiser's state.
  [[nodiscard]] NamedTensors state_dict() const;
  void load_state_dict(const NamedTensors& state);

 private:
  friend class StepLR;
  friend class ExponentialLR;
  friend class CosineAnnealingLR;
  friend class LinearLR;
  friend class LambdaLR;
  friend class SequentialLR;

  LRScheduler(std::string_view name, Optimizer& optimizer) : name_(name), optimizer_(&optimizer) {}
  LRScheduler(LRScheduler&&) = default;
  LRScheduler& operator=(LRScheduler&&) = default;

  /// Checks the options and sets the first rates. A constructor ends with it.
  void start();

  /// A group's rate at `last_epoch()`, from the one that it has and the one that it started with.
  [[nodiscard]] virtual double next_lr(double lr, double initial_lr) const = 0;
  virtual void set_rates();
  virtual void add_fields(detail::Fields& fields);
  [[nodiscard]] detail::Fields fields();

  std::string name_;
  Optimizer* optimizer_;
  int64_t last_epoch_ = 0;
};

struct StepLROptions {
  detail::ByName _{};
  double gamma = 0.1;
};

/// Multiplies the rate by `gamma` every `step_size` steps.
class WEFT_API StepLR final : public LRScheduler {
 public:
  StepLR(Optimizer& optimizer, int64_t step_size, const StepLROptions& options = {});

 private:
  [[nodiscard]] double next_lr(double lr, double initial_lr) const override;
  void add_fields(detail::Fields& fields) override;

  int64_t step_size_;
  double gamma_;
};

/// Multiplies the rate by `gamma` at every step.
class WEFT_API ExponentialLR final : public LRScheduler {
 public:
  ExponentialLR(Optimizer& optimizer, double gamma);

 private:
  [[nodiscard]] double next_lr(double lr, double initial_lr) const override;
  void add_fields(detail::Fields& fields) override;

  double gamma_;
};

struct CosineAnnealingLROptions {
  detail::ByName _{};
  double eta_min = 0;
};

/// Lowers the rate to `eta_min` along half a cosine, in `t_max` steps. After that it rises again.
class WEFT_API CosineAnnealingLR final : public LRScheduler {
 public:
  CosineAnnealingLR(Optimizer& optimizer, int64_t t_max,
                    const CosineAnnealingLROptions& options = {});

 private:
  [[nodiscard]] double next_lr(double lr, double initial_lr) const override;
  void add_fields(detail::Fields& fields) override;

  int64_t t_max_;
  double eta_min_;
};

struct LinearLROptions {
  detail::ByName _{};
  double start_factor = 1.0 / 3;
  double end_factor = 1;
  int64_t total_iters = 5;
};

/// A warm-up: the rate's factor goes in a straight line for `total_iters` steps, and then stays.
class WEFT_API LinearLR final : public LRScheduler {
 public:
  explicit LinearLR(Optimizer& optimizer, const LinearLROptions& options = {});

 private:
  [[nodiscard]] double next_lr(double lr, double initial_lr) const override;
  void add_fields(detail::Fields& fields) override;

  LinearLROptions options_;
};

/// Your own schedule: the rate is the initial one times `lr_lambda(last_epoch())`.
class WEFT_API LambdaLR final : public LRScheduler {
 public:
  LambdaLR(Optimizer& optimizer, std::function<double(int64_t)> lr_lambda);

 private:
  [[nodiscard]] double next_lr(double lr, double initial_lr) const override;

  std::function<double(int64_t)> lr_lambda_;
};

/// One schedule after another. At each milestone the next one starts, from the initial rate:
///
///     SequentialLR schedule(adam, {LinearLR(adam, {.start_factor = 0.01, .total_iters = 100}),
///                                  CosineAnnealingLR(adam, 900)}, {100});
class WEFT_API SequentialLR final : public LRScheduler {
 public:
  /// Keeps a temporary schedule, and borrows a named one.
  class Stage {
   public:
    template <std::derived_from<LRScheduler> Kind>
    Stage(Kind&& schedule)  // NOLINT(bugprone-forwarding-reference-overload): rvalues only.
        : owned_(std::make_shared<Kind>(std::forward<Kind>(schedule))), schedule_(owned_.get()) {}
    Stage(LRScheduler& schedule) : schedule_(&schedule) {}

   private:
    friend class SequentialLR;

    std::shared_ptr<LRScheduler> owned_;
    LRScheduler* schedule_;
  };

  SequentialLR(Optimizer& optimizer, std::vector<Stage> schedulers,
               std::vector<int64_t> milestones);

 private:
  [[nodiscard]] double next_lr(double lr, double initial_lr) const override;
  void set_rates() override;
  void add_fields(detail::Fields& fields) override;

  std::vector<Stage> stages_;
  std::vector<int64_t> milestones_;
};

/// Which way a metric improves.
enum class PlateauMode : uint8_t { min, max };

enum class ThresholdMode : uint8_t {
  rel,  ///< An improvement must be `threshold` times the best value so far.
  abs,  ///< It must be `threshold` itself.
};

struct ReduceLROnPlateauOptions {
  detail::ByName _{};
  PlateauMode mode = PlateauMode::min;
  double factor = 0.1;
  int64_t patience = 10;  ///< How many steps without improvement are let pass.
  double threshold = 1e-4;
  ThresholdMode threshold_mode = ThresholdMode::rel;
  int64_t cooldown = 0;  ///< How many steps after a cut are not counted.
  double min_lr = 0;
  double eps = 1e-8;  ///< A smaller cut is not made.
};

/// Multiplies the rate by `factor` when a metric has stopped improving.
class WEFT_API ReduceLROnPlateau {
 public:
  explicit ReduceLROnPlateau(Optimizer& optimizer, const ReduceLROnPlateauOptions& options = {});

  void step(double metric);

  [[nodiscard]] int64_t last_epoch() const { return last_epoch_; }
  [[nodiscard]] std::vector<double> get_last_lr() const;

  [[nodiscard]] NamedTensors state_dict() const;
  void load_state_dict(const NamedTensors& state);

 private:
  [[nodiscard]] detail::Fields fields();
  [[nodiscard]] bool improves(double metric) const;

  Optimizer* optimizer_;
  ReduceLROnPlateauOptions options_;
  bool maximizes_;
  bool is_relative_;
  double best_;
  int64_t last_epoch_ = 0;
  int64_t bad_epochs_ = 0;
  int64_t cooldown_left_ = 0;
};

}  // namespace weft::optim
