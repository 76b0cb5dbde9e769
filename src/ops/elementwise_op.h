#pragma once

#include <array>
#include <span>
#include <string_view>
#include <utility>

#include "dispatch/formula.h"
#include "dispatch/op.h"

namespace weft {

/// The op of every row of the elementwise table. Build one from a row and hand it to `evaluate`.
struct Elementwise {
  static constexpr bool elementwise = true;

  /// Errors are in the name of the row, unless another is given.
  Elementwise(Formula row, Scalar first = 0, Scalar second = 0)
      : Elementwise(info(row).name, row, first, second) {}
  Elementwise(std::string_view op, Formula row, Scalar first = 0, Scalar second = 0)
      : name(op), formula(row), p(first), q(second) {}

  [[nodiscard]] Layout infer(const Inputs& in) const;
  [[nodiscard]] kernel::Elementwise kernel(const Inputs& in) const;
  // These two are the table's derivative columns, in elementwise_derivatives.cpp.
  [[nodiscard]] Saves saves(int operand) const;
  void derive(Backward& backward) const;

  std::string_view name;
  Formula formula;
  /// What the operands promote to; `evaluate` works it out.
  DType common = float32;
  Scalar p;
  Scalar q;
};

/// Whether a row takes its operands as they come, so that a number keeps more precision than a
/// half type has. In PyTorch, plain arithmetic does.
[[nodiscard]] constexpr bool is_arithmetic(Formula row) {
  return row == Formula::add || row == Formula::add_scaled || row == Formula::sub ||
         row == Formula::sub_scaled || row == Formula::mul || row == Formula::div ||
         row == Formula::div_trunc || row == Formula::floor_divide;
}

[[nodiscard]] Tensor evaluate_all(Elementwise&& op, std::span<Tensor> operands);

/// Broadcasts and promotes the operands, and applies the row to them.
template <class... Tensors>
[[nodiscard]] Tensor evaluate(Elementwise&& op, Tensors&&... operands) {
  std::array<Tensor, sizeof...(Tensors)> owned{std::forward<Tensors>(operands)...};
  return evaluate_all(std::move(op), owned);
}

/// The same for two tensors or numbers, which it takes over.
[[nodiscard]] inline Tensor binary(Elementwise&& op, Operand& a, Operand& b) {
  return evaluate(std::move(op), unwrap(std::move(a)), unwrap(std::move(b)));
}

/// `evaluate_all` with the result written over `self`, which is also among the operands.
const Tensor& evaluate_into(const Tensor& self, Elementwise&& op, std::span<Tensor> operands);

/// The same for the operands `self` and `others`.
template <class... Tensors>
const Tensor& evaluate_in_place(Elementwise&& op, const Tensor& self, Tensors&&... others) {
  std::array<Tensor, 1 + sizeof...(Tensors)> owned{self, std::forward<Tensors>(others)...};
  return evaluate_into(self, std::move(op), owned);
}

}  // namespace weft
