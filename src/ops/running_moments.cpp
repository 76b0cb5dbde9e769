#include "ops/running_moments.h"

#include "ops/checks.h"
#include "ops/standardise.h"
#include "ops/write.h"
#include "weft/ops/elementwise.h"

namespace weft {

RunningMoments::RunningMoments(std::string_view op, const Layout& x, const Tensor& mean,
                               const Tensor& variance)
    : op_(op), mean_(mean), variance_(variance) {
  require_floating(op, "x", x.dtype);
  if (mean.defined() != variance.defined()) {
    fail<Error>("{}: got only one of running_mean and running_var; give both or neither", op);
  }
  if (present() && (mean.requires_grad() || variance.requires_grad())) {
    fail<AutogradError>("{}: the running statistics have no gradient; detach() them", op);
  }
  working_mean_ = norm_parameter(op, "running_mean", mean, x, x.shape[1]);
  working_variance_ = norm_parameter(op, "running_var", variance, x, x.shape[1]);
}

void RunningMoments::require_present(std::string_view option) const {
  if (!present()) {
    fail<Error>("{}: needs running_mean and running_var, unless {} is set", op_, option);
  }
}

void RunningMoments::update(const Tensor& mean, const Tensor& unbiased_variance,
                            double momentum) const {
  write(op_, mean_, lerp(working_mean_, mean, momentum));
  write(op_, variance_, lerp(working_variance_, unbiased_variance, momentum));
}

}  // namespace weft
