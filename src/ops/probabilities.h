#pragma once

#include <optional>

#include "weft/ops/reduction.h"

namespace weft {

[[nodiscard]] inline bool has_values(const Tensor& x) {
  return x.numel() > 0 && !x.device().is_meta();
}

/// An element that is not from 0 to 1, if there is one. It waits for the device.
[[nodiscard]] inline std::optional<double> non_probability_in(const Tensor& x) {
  if (!has_values(x)) return std::nullopt;
  for (const double extreme : {amin(x.detach()).item(), amax(x.detach()).item()}) {
    if (!(extreme >= 0 && extreme <= 1)) return extreme;
  }
  return std::nullopt;
}

}  // namespace weft
