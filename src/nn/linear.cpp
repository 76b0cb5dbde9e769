#include "weft/nn/linear.h"

#include "core/fail.h"
#include "nn/construction.h"
#include "weft/ops/matmul.h"

namespace weft::nn {

Linear::Linear(int64_t in_features, int64_t out_features, const LinearOptions& options) {
  if (in_features < 0 || out_features < 0) {
    fail<ShapeError>("Linear: got {} input and {} output features; neither may be negative",
                     in_features, out_features);
  }
  const auto fan_in = static_cast<double>(in_features);
  weight = fan_in_uniform("Linear", {out_features, in_features}, fan_in, options);
  if (options.bias) bias = fan_in_uniform("Linear", {out_features}, fan_in, options);
}

Tensor Linear::forward(Tensor x) { return linear(std::move(x), weight, bias); }

void Linear::members(Members& m) { m("weight", weight)("bias", bias); }

std::string Linear::extra_repr() const {
  return text("in_features={}, out_features={}, bias={}", in_features(), out_features(),
              bias.defined());
}

}  // namespace weft::nn
