#pragma once

#include "backends/cpu/conv/winograd/transforms.h"

namespace weft::cpu::winograd {

/// Patches at the points, cut into chunks of inputs: [chunks, points, tiles, depth].
struct Patches {
  float* data;
  int64_t tiles;
  int64_t inputs;
  /// Inputs in a chunk, and so in one chain of multiply-adds.
  int64_t depth;
  int64_t point_step;

  /// Of the chunk that starts at `input`.
  [[nodiscard]] Points from(int64_t tile, int64_t input) const {
    return {data + input / depth * points * point_step + tile * depth, point_step};
  }
};

/// Multiplies by the kernels' points a row at a time, as soon as it has worked them out. To store
/// all 36 would push them out of L1.
struct FusedProduct {
  int64_t lanes;
  /// The most outputs that it takes.
  int64_t width;
  /// Writes `to` [tiles, width].
  void (*multiply)(const Patches& patches, Kernels kernels, int64_t outputs, Points to);

  [[nodiscard]] static FusedProduct active();
};

}  // namespace weft::cpu::winograd
