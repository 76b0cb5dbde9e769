#pragma once

#include <cstdint>

#include "weft/core/tensor.h"

// Results are channels-last in memory, so flatten them with `reshape`, not `view`. The batch
// dimension N may be left out.
namespace weft {

/// The paddings that have a name: `{.padding = Padding::same}`.
struct Padding {
  static constexpr int64_t valid = 0;
  /// As much as keeps the size, with any odd zero at the end. It needs a stride of 1.
  static constexpr int64_t same = INT64_MIN;
};

struct Conv1dOptions {
  detail::ByName _{};
  int64_t stride = 1;
  int64_t padding = 0;  ///< Zeros on each side, or a `Padding`.
  int64_t dilation = 1;
  int64_t groups = 1;
};

struct Conv2dOptions {
  detail::ByName _{};
  Size2d stride = 1;
  Size2d padding = 0;  ///< Zeros on each side, or a `Padding`.
  Size2d dilation = 1;
  int64_t groups = 1;
};

/// Cross-correlates `x` [N, C, L] with `weight` [K, C / groups, S], and adds `bias` [K].
[[nodiscard]] WEFT_API Tensor conv1d(Tensor x, Tensor weight, Tensor bias = {},
                                     const Conv1dOptions& options = {});

/// Cross-correlates `x` [N, C, H, W] with `weight` [K, C / groups, R, S], and adds `bias` [K].
[[nodiscard]] WEFT_API Tensor conv2d(Tensor x, Tensor weight, Tensor bias = {},
                                     const Conv2dOptions& options = {});

struct ConvTranspose1dOptions {
  detail::ByName _{};
  int64_t stride = 1;
  int64_t padding = 0;         ///< Cropped from each side of the result.
  int64_t output_padding = 0;  ///< Added at its end. Less than the stride or the dilation.
  int64_t groups = 1;
  int64_t dilation = 1;
};

struct ConvTranspose2dOptions {
  detail::ByName _{};
  Size2d stride = 1;
  Size2d padding = 0;         ///< Cropped from each side of the result.
  Size2d output_padding = 0;  ///< Added at its end. Less than the stride or the dilation.
  int64_t groups = 1;
  Size2d dilation = 1;
};

/// The transpose of `conv1d`, for `x` [N, C, L], `weight` [C, K / groups, S] and `bias` [K].
[[nodiscard]] WEFT_API Tensor conv_transpose1d(Tensor x, Tensor weight, Tensor bias = {},
                                               const ConvTranspose1dOptions& options = {});

/// The transpose of `conv2d`, for `x` [N, C, H, W], `weight` [C, K / groups, R, S] and `bias` [K].
[[nodiscard]] WEFT_API Tensor conv_transpose2d(Tensor x, Tensor weight, Tensor bias = {},
                                               const ConvTranspose2dOptions& options = {});

}  // namespace weft
