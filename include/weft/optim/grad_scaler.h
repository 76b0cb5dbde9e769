#pragma once

#include <cstdint>
#include <vector>

#include "weft/optim/optimizer.h"

namespace weft::detail {
class Fields;
}

namespace weft::optim {

struct GradScalerOptions {
  detail::ByName _{};
  double init_scale = 65536;
  double growth_factor = 2;
  double backoff_factor = 0.5;
  int64_t growth_interval = 2000;  ///< The scale grows after this many steps without overflow.
  bool enabled = true;             ///< If not, it scales nothing and skips no step.
};

/// Scales the loss, so that small float16 gradients do not round to zero:
///
///     scaler.scale(loss).backward();
///     scaler.step(optimizer);
///     scaler.update();
class WEFT_API GradScaler {
 public:
  explicit GradScaler(const GradScalerOptions& options = {});

  [[nodiscard]] Tensor scale(Tensor loss) const;

  /// Divides the optimiser's gradients by the scale, for clipping. Otherwise `step` does it.
  void unscale_(const Optimizer& optimizer);

  /// Steps the optimiser, unless a gradient is infinite or NaN. Returns whether it did.
  bool step(Optimizer& optimizer);

  /// Adjusts the scale. Call it once, after stepping every optimiser.
  void update();

  [[nodiscard]] double get_scale() const { return options_.enabled ? scale_ : 1; }
  [[nodiscard]] bool is_enabled() const { return options_.enabled; }

  /// The scale, the options but for `enabled`, and the count of steps since the last change.
  [[nodiscard]] NamedTensors state_dict() const;
  void load_state_dict(const NamedTensors& state);

 private:
  /// An optimiser whose gradients have been unscaled since the last `update()`.
  struct Unscaled {
    const Optimizer* optimizer;
    bool finite;
    bool stepped;
  };

  [[nodiscard]] Unscaled* find(const Optimizer& optimizer);
  [[nodiscard]] detail::Fields fields();

  GradScalerOptions options_;
  double scale_;
  int64_t finite_steps_ = 0;
  std::vector<Unscaled> unscaled_;
};

}  // namespace weft::optim
