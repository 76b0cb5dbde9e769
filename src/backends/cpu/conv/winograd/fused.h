#pragma once

#include "backends/cpu/conv/winograd/transforms.h"

namespace weft::cpu::winograd {

/// Multiplies each kernel's points as soon as it has worked them out. For very few tiles, to store
/// the points would take longer than all of the arithmetic.
struct FusedProduct {
  /// It takes this many tiles at a time.
  static constexpr int64_t tile_group = 4;

  /// Adds to `to` [tiles, rounded up to a group, lanes], for up to a vector of outputs. `patches`
  /// is [tiles, inputs, points], and `kernels` has its inputs side by side and is not flipped.
  /// Null where there are too few registers.
  void (*add)(Kernels kernels, int64_t inputs, int64_t outputs, const float* patches, int64_t tiles,
              Points to);

  [[nodiscard]] static FusedProduct active();
};

}  // namespace weft::cpu::winograd
