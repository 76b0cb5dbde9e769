#pragma once

#include "backends/cpu/kernels.h"

namespace weft::cpu {

/// Adds, subtracts, multiplies or divides real operands that are broadcast, sliced or huge, where
/// they lie: staging them would cost more than the arithmetic. Only a transposed one is gathered, a
/// tile at a time. Returns false for anything else.
[[nodiscard]] bool run_arithmetic(const kernel::Elementwise& op, Views in, const View& y);

}  // namespace weft::cpu
