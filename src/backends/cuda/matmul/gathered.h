#pragma once

#include <array>

#include "backends/cuda/axes.h"
#include "backends/cuda/gpu.h"

// Weft's own float32 and float64 product, for problems so small that a library's call would take
// longer than their sums. It reads factors through any strides, and through windows over an image.
namespace weft::cuda {

/// A move through a tensor, in elements, and through the image that it holds, in pixels.
struct Move {
  int64_t offset = 0;
  int64_t down = 0;
  int64_t across = 0;
};

/// An index of the product, which stands for three coordinates, the fastest first.
using Sizes = std::array<int64_t, 3>;
using Moves = std::array<Move, 3>;

/// Its element for a line and a term lies at `start` plus the moves of both. Outside of the image,
/// that element is 0. A plain matrix stays on the one pixel of its image.
struct GatheredFactor {
  const std::byte* data;
  Moves by_line;
  Moves by_term;
  Move start{};
  Size2d image = 1;
};

/// One of the two sides of the result.
struct GatheredSide {
  Sizes lines;
  GatheredFactor factor;
  Moves in_result;
  /// An element for each line, on one side at most.
  const std::byte* bias = nullptr;
  int64_t bias_step = 1;
};

/// `result[i, j] = alpha * sum(first[i, k] * second[j, k]) + beta * result[i, j] + bias`
struct GatheredProduct {
  std::array<GatheredSide, 2> sides;
  /// There may be none.
  Sizes terms;
  /// Through the two factors, the result and the bias.
  Axes<4> batch;
  DType dtype;
  std::byte* result;
  double alpha = 1;
  double beta = 0;
};

/// No move may lead this many pixels from an image's corner.
inline constexpr int64_t most_gathered_pixels = 4096;

/// Nor this many elements from a tensor's start.
inline constexpr int64_t most_gathered_elements = INT32_MAX / 4;

/// Whatever may run on tensor cores is left to the libraries.
[[nodiscard]] bool can_gather(DType dtype, bool forbids_tf32);

void multiply_gathered(Gpu& gpu, GatheredProduct product);

}  // namespace weft::cuda
