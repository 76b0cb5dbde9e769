#pragma once

#include <array>
#include <span>
#include <string_view>
#include <utility>

#include "dispatch/formula.h"
#include "weft/core/tensor.h"

namespace weft {

/// A use of one row of the elementwise table.
struct ElementwiseCall {
  /// Errors are in the name of the row, unless another is given.
  ElementwiseCall(Formula row, Scalar first = 0, Scalar second = 0)
      : ElementwiseCall(info(row).name, row, first, second) {}
  ElementwiseCall(std::string_view op, Formula row, Scalar first = 0, Scalar second = 0)
      : name(op), formula(row), p(first), q(second) {}

  std::string_view name;
  Formula formula;
  Scalar p;
  Scalar q;
};

[[nodiscard]] Tensor run_formula(const ElementwiseCall& call, std::span<Tensor> operands);

/// Broadcasts and promotes the operands, and applies the row to them.
template <class... Tensors>
[[nodiscard]] Tensor evaluate(const ElementwiseCall& call, Tensors&&... operands) {
  std::array<Tensor, sizeof...(Tensors)> owned{std::forward<Tensors>(operands)...};
  return run_formula(call, owned);
}

/// The same for a row of two operands, with the result written over the first.
const Tensor& evaluate_in_place(const ElementwiseCall& call, const Tensor& self, Tensor other);

}  // namespace weft
