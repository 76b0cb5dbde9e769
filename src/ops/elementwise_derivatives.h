#pragma once

#include "dispatch/record.h"
#include "ops/elementwise_op.h"

// The elementwise table's derivative columns, as code.
namespace weft {

/// The tensors that the derivative for one operand mentions.
[[nodiscard]] Saves saves_of(Formula formula, int operand);

void derive_formula(const ElementwiseCall& call, Backward& backward);

}  // namespace weft
