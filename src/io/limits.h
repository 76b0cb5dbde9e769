#pragma once

#include <cstdint>

namespace weft::io {

/// Deflate cannot make data smaller than this many times, so a larger claim is false.
inline constexpr int64_t max_deflate_ratio = 1032;

}  // namespace weft::io
