#pragma once

#include "weft/core/random.h"
#include "weft/core/tensor.h"

namespace weft {

struct DropoutOptions {
  detail::ByName _{};
  double p = 0.5;
  bool training = true;            ///< When false, the result is `x` itself.
  Generator* generator = nullptr;  ///< Null means the one that `manual_seed` seeds.
};

/// Zeroes each element with probability `p`, and divides the others by `1 - p`.
[[nodiscard]] WEFT_API Tensor dropout(Tensor x, const DropoutOptions& options = {});

}  // namespace weft
