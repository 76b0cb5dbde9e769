#pragma once

#include <cstdint>

// What several readers refuse.
namespace weft::io {

/// For whatever lists a file's tensors. The safetensors library has the same limit.
inline constexpr int64_t max_header_bytes = 100'000'000;

/// Of a header's tensors and metadata, an index's names or an archive's members.
inline constexpr int64_t max_entries = 500'000;

/// The formats nest three deep. The rest is room for fields that other writers add.
inline constexpr int max_json_depth = 16;

/// Deflate cannot make data smaller than this many times, so a larger claim is false.
inline constexpr int64_t max_deflate_ratio = 1032;

}  // namespace weft::io
