#pragma once

#include <cstdint>

#include "weft/ops/elementwise.h"

// The activations of `torch.nn.functional`. All but `relu` and `hardtanh` need floating point.
namespace weft {

enum class Approximation : uint8_t {
  none,  ///< `x` times the normal distribution function.
  tanh,  ///< The estimate of it that GPT-2 uses.
};

struct LeakyReluOptions {
  detail::ByName _{};
  double negative_slope = 0.01;
};

struct EluOptions {
  detail::ByName _{};
  double alpha = 1;  ///< The result tends to `-alpha` as `x` falls.
};

struct GeluOptions {
  detail::ByName _{};
  Approximation approximate = Approximation::none;
};

struct SoftplusOptions {
  detail::ByName _{};
  double beta = 1;
  double threshold = 20;  ///< Where `beta * x` is above this, the result is `x`.
};

[[nodiscard]] WEFT_API Tensor relu(Tensor x);
[[nodiscard]] WEFT_API Tensor leaky_relu(Tensor x, const LeakyReluOptions& options = {});
[[nodiscard]] WEFT_API Tensor elu(Tensor x, const EluOptions& options = {});
[[nodiscard]] WEFT_API Tensor gelu(Tensor x, const GeluOptions& options = {});
/// `x * sigmoid(x)`
[[nodiscard]] WEFT_API Tensor silu(Tensor x);
/// `x * tanh(log1pexp(x))`
[[nodiscard]] WEFT_API Tensor mish(Tensor x);
/// `log1pexp(beta * x) / beta`
[[nodiscard]] WEFT_API Tensor softplus(Tensor x, const SoftplusOptions& options = {});
/// `clamp(x, min_val, max_val)` in the dtype of `x`, with no gradient on the bounds themselves.
[[nodiscard]] WEFT_API Tensor hardtanh(Tensor x, Scalar min_val = -1, Scalar max_val = 1);
/// `x * clamp(x + 3, 0, 6) / 6`
[[nodiscard]] WEFT_API Tensor hardswish(Tensor x);

}  // namespace weft
