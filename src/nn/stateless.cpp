#include "weft/nn/stateless.h"

#include <array>

#include "ops/checks.h"
#include "weft/ops/dropout.h"

namespace weft::nn {

Tensor Identity::forward(Tensor x) { return x; }

Tensor Flatten::forward(Tensor x) { return std::move(x).flatten(start_dim_, end_dim_); }

std::string Flatten::extra_repr() const {
  return text("start_dim={}, end_dim={}", start_dim_, end_dim_);
}

Dropout::Dropout(const DropoutOptions& options) : p_(options.p) {
  require_share("Dropout", "p", p_);
}

Tensor Dropout::forward(Tensor x) {
  return dropout(std::move(x), {.p = p_, .training = is_training()});
}

std::string Dropout::extra_repr() const { return text("p={}", p_); }

Tensor Upsample::forward(Tensor x) { return interpolate(std::move(x), options_); }

std::string Upsample::extra_repr() const {
  constexpr std::array modes{"nearest", "nearest_exact", "linear", "bilinear"};
  const auto [count, height, width] = options_.scale_factor;
  const std::string factors = count == 1 ? text("{}", width) : text("({}, {})", height, width);
  return text("{}, mode={}",
              count == 0 ? text("size={}", options_.size) : "scale_factor=" + factors,
              modes[static_cast<size_t>(options_.mode)]);
}

}  // namespace weft::nn
