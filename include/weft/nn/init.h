#pragma once

#include <cstdint>
#include <optional>

#include "weft/core/random.h"
#include "weft/core/tensor.h"

namespace weft::nn {

/// What follows a layer. It decides an initialiser's gain, and an `RNN` takes `tanh` or `relu`.
enum class Nonlinearity : uint8_t { linear, sigmoid, tanh, relu, leaky_relu, selu };

}  // namespace weft::nn

// Each initialiser overwrites a tensor, unseen by autograd, and returns it. For a weight
// [out, in, ...], the fan-in is the size of `weight[0]`, and the fan-out that of `weight[:, 0]`.
// A null generator means the one that `manual_seed` seeds.
namespace weft::nn::init {

WEFT_API Tensor constant_(Tensor x, Scalar value);
WEFT_API Tensor zeros_(Tensor x);
WEFT_API Tensor ones_(Tensor x);
/// Ones on the diagonal of a matrix, and zeros elsewhere.
WEFT_API Tensor eye_(Tensor x);

struct UniformOptions {
  detail::ByName _{};
  double a = 0;
  double b = 1;
  Generator* generator = nullptr;
};

/// Uniform in [a, b).
WEFT_API Tensor uniform_(Tensor x, const UniformOptions& options = {});
WEFT_API Tensor uniform_(Tensor x, double a, double b);

struct NormalOptions {
  detail::ByName _{};
  double mean = 0;
  double std = 1;
  Generator* generator = nullptr;
};

WEFT_API Tensor normal_(Tensor x, const NormalOptions& options = {});
WEFT_API Tensor normal_(Tensor x, double mean, double std);

struct TruncNormalOptions {
  detail::ByName _{};
  double mean = 0;
  double std = 1;
  double a = -2;  ///< The bounds are values, not multiples of `std`.
  double b = 2;
  Generator* generator = nullptr;
};

/// Normal draws, given that they lie from `a` to `b`.
WEFT_API Tensor trunc_normal_(Tensor x, const TruncNormalOptions& options = {});

/// The factor that keeps a signal's size through `nonlinearity`. `param` is the slope of
/// `leaky_relu`, by default 0.01.
[[nodiscard]] WEFT_API double calculate_gain(Nonlinearity nonlinearity,
                                             std::optional<double> param = {});

struct GainOptions {
  detail::ByName _{};
  double gain = 1;
  Generator* generator = nullptr;
};

/// Draws with a standard deviation of `gain * sqrt(2 / (fan_in + fan_out))`.
WEFT_API Tensor xavier_uniform_(Tensor x, const GainOptions& options = {});
WEFT_API Tensor xavier_normal_(Tensor x, const GainOptions& options = {});

/// `gain` times a random matrix [size(0), the rest] with orthonormal rows, or if it is tall,
/// columns.
WEFT_API Tensor orthogonal_(Tensor x, const GainOptions& options = {});

enum class FanMode : uint8_t {
  fan_in,   ///< Keeps the size of activations.
  fan_out,  ///< Keeps the size of gradients.
};

struct KaimingOptions {
  detail::ByName _{};
  double a = 0;  ///< The slope of `leaky_relu`.
  FanMode mode = FanMode::fan_in;
  Nonlinearity nonlinearity = Nonlinearity::leaky_relu;
  Generator* generator = nullptr;
};

/// Draws with a standard deviation of `calculate_gain(nonlinearity, a) / sqrt(fan)`.
WEFT_API Tensor kaiming_uniform_(Tensor x, const KaimingOptions& options = {});
WEFT_API Tensor kaiming_normal_(Tensor x, const KaimingOptions& options = {});

}  // namespace weft::nn::init
