#pragma once

#include <algorithm>
#include <array>

#include "dispatch/formula.h"

// Which rows of the elementwise table are slow. Nothing here changes a result.
namespace weft::cpu {

/// Whether the formula takes several times as long as to move its elements.
[[nodiscard]] constexpr bool sums_a_series(Formula row) {
  using enum Formula;
  switch (row) {
      // clang-format off
    case exp: case exp2: case expm1: case log: case log2: case log10: case log1p: case log1pexp:
    case sin: case cos: case tan: case asin: case acos: case atan: case atan2:
    case sinh: case cosh: case tanh: case asinh: case acosh: case atanh:
    case pow: case erf: case sigmoid:
    case elu: case gelu: case gelu_tanh: case silu: case mish: case softplus:
    case elu_backward: case gelu_backward: case gelu_tanh_backward: case silu_backward:
    case mish_backward: case softplus_backward: return true;
    // clang-format on
    default: return false;
  }
}

/// The common formulas that are one long chain of dependent steps. A processor overlaps too few of
/// those by itself, so the compiler is given four at a time.
[[nodiscard]] constexpr bool is_interleaved(Formula row) {
  using enum Formula;
  constexpr std::array rows{
      exp, tanh, sigmoid, gelu, gelu_tanh, silu, gelu_backward, gelu_tanh_backward, silu_backward};
  return std::ranges::find(rows, row) != rows.end();
}

}  // namespace weft::cpu
