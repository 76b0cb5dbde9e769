#include "weft/nn/activation.h"

#include "core/fail.h"
#include "weft/ops/softmax.h"

namespace weft::nn {

Tensor ReLU::forward(Tensor x) { return relu(std::move(x)); }
Tensor ReLU6::forward(Tensor x) { return hardtanh(std::move(x), 0, 6); }
Tensor SiLU::forward(Tensor x) { return silu(std::move(x)); }
Tensor Mish::forward(Tensor x) { return mish(std::move(x)); }
Tensor Hardswish::forward(Tensor x) { return hardswish(std::move(x)); }
Tensor Sigmoid::forward(Tensor x) { return sigmoid(std::move(x)); }
Tensor Tanh::forward(Tensor x) { return tanh(std::move(x)); }

Tensor LeakyReLU::forward(Tensor x) { return leaky_relu(std::move(x), options_); }
std::string LeakyReLU::extra_repr() const {
  return text("negative_slope={}", options_.negative_slope);
}

Tensor ELU::forward(Tensor x) { return elu(std::move(x), options_); }
std::string ELU::extra_repr() const { return text("alpha={}", options_.alpha); }

Tensor GELU::forward(Tensor x) { return gelu(std::move(x), options_); }
std::string GELU::extra_repr() const {
  return text("approximate={}", options_.approximate == Approximation::tanh ? "tanh" : "none");
}

Tensor Softplus::forward(Tensor x) { return softplus(std::move(x), options_); }
std::string Softplus::extra_repr() const {
  return text("beta={}, threshold={}", options_.beta, options_.threshold);
}

Tensor Hardtanh::forward(Tensor x) { return hardtanh(std::move(x), min_val_, max_val_); }
std::string Hardtanh::extra_repr() const {
  return text("min_val={}, max_val={}", min_val_.to<double>(), max_val_.to<double>());
}

Tensor Softmax::forward(Tensor x) { return softmax(std::move(x), dim_); }
std::string Softmax::extra_repr() const { return text("dim={}", dim_); }

Tensor LogSoftmax::forward(Tensor x) { return log_softmax(std::move(x), dim_); }
std::string LogSoftmax::extra_repr() const { return text("dim={}", dim_); }

}  // namespace weft::nn
