#pragma once

#include <cstdint>

#include "core/philox.h"

namespace weft::cpu {

/// The room that `float_draws` needs beyond its count, since it makes whole Philox blocks.
inline constexpr int64_t draw_slack = 6;

/// `count` of the stream's float32 draws in [0, 1), from any `first`. They lie in `space`.
[[nodiscard]] const float* float_draws(RandomStream stream, int64_t first, int64_t count,
                                       float* space);

}  // namespace weft::cpu
