#pragma once

#include <vector>

#include "weft/optim/optimizer.h"

namespace weft::optim {

struct SGDOptions {
  detail::ByName _{};
  double lr = 1e-3;
  double momentum = 0;
  double dampening = 0;
  double weight_decay = 0;
  bool nesterov = false;  ///< Needs momentum, and no dampening.
  bool maximize = false;  ///< Climbs the gradient instead.
};

/// Stochastic gradient descent, with PyTorch's form of momentum.
class WEFT_API SGD : public Optimizer {
 public:
  explicit SGD(std::vector<Tensor> parameters, const SGDOptions& options = {});
  explicit SGD(std::vector<ParamGroup> groups, const SGDOptions& options = {});

  void step() override;
};

}  // namespace weft::optim
