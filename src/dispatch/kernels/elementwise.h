#pragma once

#include <cstdint>

#include "weft/core/scalar.h"

namespace weft {
// Its rows are in dispatch/formula.h, which few files need.
enum class Formula : uint8_t;
}  // namespace weft

namespace weft::kernel {

/// a, [b, [c]] -> y. Inputs broadcast, and are converted to `compute`. A 0-d input may be on the
/// host. `y` may be one of the inputs, element for element.
struct Elementwise {
  Formula formula;
  DType compute;
  Scalar p;
  Scalar q;
};

}  // namespace weft::kernel

#define WEFT_ELEMENTWISE_KERNELS(X) X(Elementwise)
