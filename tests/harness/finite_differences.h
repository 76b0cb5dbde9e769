#pragma once

#include <vector>

#include "harness/row.h"

namespace weft::test {

/// Holds the row's first and second derivatives, in float64, against central differences.
/// Returns false if it cannot, because the inputs are outside the op's domain.
bool check_finite_differences(const Row& row, std::vector<Tensor> inputs);

}  // namespace weft::test
