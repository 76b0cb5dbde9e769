#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "weft/core/random.h"
#include "weft/core/tensor.h"
#include "weft/ops/shape.h"

namespace weft::data {

/// Replaces fields of a batch. There is one generator for each example, and a `Loader` makes it
/// from its seed, the epoch and the example's place in the epoch, and from nothing else.
using Transform = std::function<void(std::vector<Tensor>& batch, std::span<Generator> generators)>;

struct RandomCropOptions {
  detail::ByName _{};
  Size2d padding = 0;  ///< Added on both sides first.
  Scalar fill = 0;
  PadMode padding_mode = PadMode::constant;
  std::vector<size_t> fields{0};  ///< These are cut alike, as an image and its mask must be.
};

/// Cuts a window of `size` out of each example of [N, ..., H, W], at a place of its own.
[[nodiscard]] WEFT_API Transform random_crop(Size2d size, const RandomCropOptions& options = {});

struct RandomFlipOptions {
  detail::ByName _{};
  double p = 0.5;
  std::vector<size_t> fields{0};  ///< These are flipped alike.
};

/// Mirrors each example of [N, ..., H, W] from left to right with probability `p`.
[[nodiscard]] WEFT_API Transform random_horizontal_flip(const RandomFlipOptions& options = {});

}  // namespace weft::data
