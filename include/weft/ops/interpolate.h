#pragma once

#include <cstdint>

#include "weft/core/tensor.h"

namespace weft {

namespace detail {

/// No factor, one for every dimension, or `{height, width}`.
struct ScaleFactors {
  constexpr ScaleFactors() = default;
  constexpr ScaleFactors(double all) : count(1), height(all), width(all) {}
  constexpr ScaleFactors(double rows, double columns) : count(2), height(rows), width(columns) {}

  int count = 0;
  double height = 1;
  double width = 1;
};

}  // namespace detail

enum class InterpolateMode : uint8_t {
  nearest,        ///< The entry under each new one's first corner.
  nearest_exact,  ///< The entry under each new one's centre, as image libraries choose.
  linear,         ///< For [N, C, L].
  bilinear,       ///< For [N, C, H, W].
};

/// Give either `size` or `scale_factor`, as one number or as `{height, width}`.
struct InterpolateOptions {
  detail::ByName _{};
  Shape size{};
  detail::ScaleFactors scale_factor{};  ///< The new size is rounded down.
  InterpolateMode mode = InterpolateMode::nearest;
  /// For the linear modes: lines up the centres of the outermost entries, instead of their edges.
  bool align_corners = false;
};

/// Resizes signals `x` [N, C, L] or images `x` [N, C, H, W].
[[nodiscard]] WEFT_API Tensor interpolate(Tensor x, const InterpolateOptions& options);

}  // namespace weft
