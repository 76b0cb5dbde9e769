#pragma once

#include <cstdint>
#include <optional>

#include "weft/core/scalar.h"

namespace weft::kernel {

/// -> y
struct Fill {
  Scalar value;
};

/// -> y, a contiguous vector of `start + i * step`.
struct Arange {
  Scalar start;
  Scalar step;
};

/// -> y, a contiguous vector of the points that cut `start` to `end` into `intervals` equal parts,
/// or of `base` to their power. Each is measured from the nearer end, in float64.
struct Linspace {
  double start;
  double end;
  int64_t intervals;
  std::optional<double> base;
};

}  // namespace weft::kernel

#define WEFT_CREATION_KERNELS(X) X(Fill) X(Arange) X(Linspace)
