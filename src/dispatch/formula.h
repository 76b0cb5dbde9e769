#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "dispatch/elementwise_table.h"

namespace weft {

/// The dtypes that an elementwise function takes and gives.
enum class Domain : uint8_t {
  any,         ///< The operands' common dtype.
  numeric,     ///< The same, but not bool.
  difference,  ///< The same, and no one operand is bool either.
  real,        ///< Floating point; integers and bools become float32.
  floating,    ///< Floating point, and nothing else.
  bits,        ///< Integers and bool.
  integer,     ///< Integers alone.
  comparison,  ///< Compares in the common dtype and gives bool.
  selection,   ///< A bool condition, and then the common dtype of the rest.
};

/// Whether a function of this domain ever computes in integers, or ever in floating point.
[[nodiscard]] constexpr bool computes_in(Domain domain, bool floating_point) {
  if (floating_point) return domain != Domain::bits && domain != Domain::integer;
  return domain != Domain::real && domain != Domain::floating;
}

/// A row of the elementwise table.
enum class Formula : uint8_t {
#define WEFT_ROW(name, ...) name,
  WEFT_ELEMENTWISE_TABLE(WEFT_ROW)
#undef WEFT_ROW
};

struct FormulaInfo {
  std::string_view name;
  int arity;
  Domain domain;
};

inline constexpr std::array formulas = {
#define WEFT_ROW(name, arity, domain, ...) FormulaInfo{#name, arity, Domain::domain},
    WEFT_ELEMENTWISE_TABLE(WEFT_ROW)
#undef WEFT_ROW
};

[[nodiscard]] constexpr const FormulaInfo& info(Formula formula) {
  return formulas[static_cast<size_t>(formula)];
}

}  // namespace weft
