#pragma once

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

}  // namespace weft::kernel

#define WEFT_CREATION_KERNELS(X) X(Fill) X(Arange)
