#pragma once

#include <utility>
#include <vector>

#include "weft/optim/optimizer.h"

namespace weft::optim {

struct AdamOptions {
  detail::ByName _{};
  double lr = 1e-3;
  std::pair<double, double> betas{0.9, 0.999};
  double eps = 1e-8;
  double weight_decay = 0;  ///< Adds this much of the parameter to its gradient.
  bool amsgrad = false;     ///< Divides by the largest second moment so far (Reddi et al., 2018).
  bool maximize = false;    ///< Climbs the gradient instead.
};

/// Adam (Kingma and Ba, 2015).
class WEFT_API Adam : public Optimizer {
 public:
  explicit Adam(std::vector<Tensor> parameters, const AdamOptions& options = {});
  explicit Adam(std::vector<ParamGroup> groups, const AdamOptions& options = {});

  void step() override;

 private:
  friend class AdamW;

  Adam(std::vector<ParamGroup> groups, ParamGroup defaults, bool decoupled_decay);

  bool decoupled_decay_;
};

struct AdamWOptions {
  detail::ByName _{};
  double lr = 1e-3;
  std::pair<double, double> betas{0.9, 0.999};
  double eps = 1e-8;
  double weight_decay = 1e-2;  ///< Each step shrinks the parameter by `lr` times this.
  bool amsgrad = false;
  bool maximize = false;
};

/// Adam with decoupled weight decay (Loshchilov and Hutter, 2019).
class WEFT_API AdamW : public Adam {
 public:
  explicit AdamW(std::vector<Tensor> parameters, const AdamWOptions& options = {});
  explicit AdamW(std::vector<ParamGroup> groups, const AdamWOptions& options = {});
};

}  // namespace weft::optim
