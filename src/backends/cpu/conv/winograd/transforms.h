#pragma once

#include <array>
#include <cstdint>

// Winograd's F(4x4, 3x3). A 6x6 patch of the input and a 3x3 kernel are each taken to 36 points,
// where their convolution is 36 products instead of 144. The lanes of a vector are channels.
namespace weft::cpu::winograd {

inline constexpr int64_t tile_side = 4;
inline constexpr int64_t patch_side = 6;
inline constexpr int64_t points = patch_side * patch_side;
inline constexpr int64_t taps = 9;

/// The first channel of each pixel of a square, in row-major order.
template <class T, int64_t Side>
using Pixels = std::array<T*, Side * Side>;

/// Channels at each point, `step` apart. Whole vectors are read and written.
struct Points {
  float* data;
  int64_t step;

  [[nodiscard]] float* at(int64_t point) const { return data + point * step; }
};

/// Kernels of 9 contiguous taps, which `input_step` and `output_step` separate. One of those is 9.
struct Kernels {
  const float* data;
  int64_t input_step;
  int64_t output_step;
  /// Whether to turn them by half a circle, as the input's gradient does.
  bool flipped;

  [[nodiscard]] Kernels from(int64_t input, int64_t output) const {
    return {data + input * input_step + output * output_step, input_step, output_step, flipped};
  }
};

/// Those that return a bool say whether all that they wrote is finite.
struct Transforms {
  void (*from_patch)(const Pixels<const float, patch_side>& patch, int64_t channels, Points to);
  /// Each point gets a panel of `inputs` rows of `width`, of which `outputs` are used.
  void (*from_kernels)(Kernels kernels, int64_t inputs, int64_t outputs, int64_t width, Points to);
  bool (*to_tile)(Points from, int64_t channels, const float* bias,
                  const Pixels<float, tile_side>& tile);

  // The transposes of the last two, for the weights' gradient.
  void (*from_tile)(const Pixels<const float, tile_side>& tile, int64_t channels, Points to);
  bool (*to_kernels)(Points from, int64_t channels, bool accumulates, float* kernels);

  [[nodiscard]] static Transforms active();
};

}  // namespace weft::cpu::winograd
