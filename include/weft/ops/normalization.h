#pragma once

#include <cstdint>
#include <optional>

#include "weft/core/tensor.h"

// Each of these shifts groups of elements to mean 0, scales them to variance 1, and then multiplies
// by `weight` and adds `bias`, where given. With a half type in `x`, the other tensors may be
// float32.
namespace weft {

struct LayerNormOptions {
  detail::ByName _{};
  double eps = 1e-5;  ///< Added to the variance.
};

/// Normalises over the last dimensions of `x`, whose sizes are `normalized_shape`. That is also the
/// shape of `weight` and `bias`.
[[nodiscard]] WEFT_API Tensor layer_norm(Tensor x, const Shape& normalized_shape,
                                         Tensor weight = {}, Tensor bias = {},
                                         const LayerNormOptions& options = {});

struct RmsNormOptions {
  detail::ByName _{};
  std::optional<double> eps{};  ///< By default the epsilon of float32, or of float64 for float64.
};

/// `layer_norm` with no shift: it only divides by the root mean square.
[[nodiscard]] WEFT_API Tensor rms_norm(Tensor x, const Shape& normalized_shape, Tensor weight = {},
                                       const RmsNormOptions& options = {});

struct GroupNormOptions {
  detail::ByName _{};
  double eps = 1e-5;
};

/// Normalises each example of `x` [N, C, ...] in `num_groups` runs of channels. `weight` and `bias`
/// are [C].
[[nodiscard]] WEFT_API Tensor group_norm(Tensor x, int64_t num_groups, Tensor weight = {},
                                         Tensor bias = {}, const GroupNormOptions& options = {});

struct BatchNormOptions {
  detail::ByName _{};
  bool training = false;
  double momentum = 0.1;  ///< The batch's share of the new running statistics.
  double eps = 1e-5;
};

/// Normalises each channel of `x` [N, C, ...] by the running statistics [C]. In training it uses
/// the batch's own instead, and updates the running ones, if given, in place.
[[nodiscard]] WEFT_API Tensor batch_norm(Tensor x, const Tensor& running_mean,
                                         const Tensor& running_var, Tensor weight = {},
                                         Tensor bias = {}, const BatchNormOptions& options = {});

struct InstanceNormOptions {
  detail::ByName _{};
  bool use_input_stats = true;  ///< As `training` in `batch_norm`.
  double momentum = 0.1;
  double eps = 1e-5;
};

/// Normalises each channel of each example of `x` [N, C, ...] by itself.
[[nodiscard]] WEFT_API Tensor instance_norm(Tensor x, const Tensor& running_mean = {},
                                            const Tensor& running_var = {}, Tensor weight = {},
                                            Tensor bias = {},
                                            const InstanceNormOptions& options = {});

}  // namespace weft
