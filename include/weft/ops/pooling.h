#pragma once

#include <cstdint>
#include <optional>

#include "weft/core/tensor.h"

// The 1-d ops take `x` [N, C, L], and the 2-d ops `x` [N, C, H, W]. N may be left out.
namespace weft {

namespace detail {
inline constexpr int64_t same_as_kernel = INT64_MIN;
}

struct MaxPool1dOptions {
  detail::ByName _{};
  int64_t stride = detail::same_as_kernel;
  int64_t padding = 0;  ///< At most half the kernel. It never wins a window.
  int64_t dilation = 1;
  bool ceil_mode = false;  ///< Keeps a last window that hangs over the edge.
};

struct MaxPool2dOptions {
  detail::ByName _{};
  Size2d stride = detail::same_as_kernel;
  Size2d padding = 0;  ///< At most half the kernel. It never wins a window.
  Size2d dilation = 1;
  bool ceil_mode = false;  ///< Keeps a last window that hangs over the edge.
};

/// The largest value, or NaN, of each window.
[[nodiscard]] WEFT_API Tensor max_pool1d(Tensor x, int64_t kernel_size,
                                         const MaxPool1dOptions& options = {});
[[nodiscard]] WEFT_API Tensor max_pool2d(Tensor x, Size2d kernel_size,
                                         const MaxPool2dOptions& options = {});

struct AvgPool1dOptions {
  detail::ByName _{};
  int64_t stride = detail::same_as_kernel;
  int64_t padding = 0;            ///< Zeros, at most half the kernel.
  bool ceil_mode = false;         ///< Keeps a last window that hangs over the edge.
  bool count_include_pad = true;  ///< Whether the padding counts towards a window's size.
};

struct AvgPool2dOptions {
  detail::ByName _{};
  Size2d stride = detail::same_as_kernel;
  Size2d padding = 0;             ///< Zeros, at most half the kernel.
  bool ceil_mode = false;         ///< Keeps a last window that hangs over the edge.
  bool count_include_pad = true;  ///< Whether the padding counts towards a window's size.
  std::optional<int64_t> divisor_override{};  ///< Stands in for that size.
};

/// The mean of each window. Half types sum in float32.
[[nodiscard]] WEFT_API Tensor avg_pool1d(Tensor x, int64_t kernel_size,
                                         const AvgPool1dOptions& options = {});
[[nodiscard]] WEFT_API Tensor avg_pool2d(Tensor x, Size2d kernel_size,
                                         const AvgPool2dOptions& options = {});

// These choose the windows that give `output_size`: of `n` windows over `size` entries, window `i`
// runs from `floor(i * size / n)` to before `ceil((i + 1) * size / n)`.
[[nodiscard]] WEFT_API Tensor adaptive_avg_pool1d(Tensor x, int64_t output_size);
[[nodiscard]] WEFT_API Tensor adaptive_avg_pool2d(Tensor x, Size2d output_size);
[[nodiscard]] WEFT_API Tensor adaptive_max_pool1d(Tensor x, int64_t output_size);
[[nodiscard]] WEFT_API Tensor adaptive_max_pool2d(Tensor x, Size2d output_size);

}  // namespace weft
