#pragma once

#include <vector>

#include "weft/optim/optimizer.h"

namespace weft::optim {

struct RMSpropOptions {
  detail::ByName _{};
  double lr = 1e-2;
  double alpha = 0.99;  ///< How much of the mean square each step keeps.
  double eps = 1e-8;
  double weight_decay = 0;
  double momentum = 0;
  bool centered = false;  ///< Divides by the gradient's spread, not by its root mean square.
  bool maximize = false;  ///< Climbs the gradient instead.
};

/// RMSprop (Hinton, 2012), with `eps` added after the square root.
class WEFT_API RMSprop : public Optimizer {
 public:
  explicit RMSprop(std::vector<Tensor> parameters, const RMSpropOptions& options = {});
  explicit RMSprop(std::vector<ParamGroup> groups, const RMSpropOptions& options = {});

  void step() override;
};

}  // namespace weft::optim
