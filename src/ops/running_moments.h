#pragma once

#include <string_view>

#include "core/layout.h"
#include "weft/core/tensor.h"

namespace weft {

/// The mean and variance of each channel that batch and instance norm keep between calls.
class RunningMoments {
 public:
  /// Throws unless both are absent, or both fit `x` [N, C, ...].
  RunningMoments(std::string_view op, const Layout& x, const Tensor& mean, const Tensor& variance);

  [[nodiscard]] bool present() const { return mean_.defined(); }
  /// Throws if they are absent, naming the option that does without them.
  void require_present(std::string_view option) const;

  // As kernels take them.
  [[nodiscard]] const Tensor& mean() const { return working_mean_; }
  [[nodiscard]] const Tensor& variance() const { return working_variance_; }

  /// Moves them towards a batch's, in place.
  void update(const Tensor& mean, const Tensor& unbiased_variance, double momentum) const;

 private:
  std::string_view op_;
  const Tensor& mean_;
  const Tensor& variance_;
  Tensor working_mean_;
  Tensor working_variance_;
};

}  // namespace weft
