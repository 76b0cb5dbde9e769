#pragma once

#include <cstdint>

#include "weft/core/export.h"

namespace weft {

/// One element of a `float16` tensor (IEEE 754 binary16). Arithmetic goes through `float`.
struct WEFT_API Float16 {
  Float16() = default;
  /// Rounds to nearest, ties to even.
  explicit Float16(float value);
  operator float() const;

  uint16_t bits = 0;
};

/// One element of a `bfloat16` tensor: the upper half of a `float`.
struct WEFT_API BFloat16 {
  BFloat16() = default;
  /// Rounds to nearest, ties to even.
  explicit BFloat16(float value);
  operator float() const;

  uint16_t bits = 0;
};

}  // namespace weft
