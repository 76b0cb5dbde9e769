#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "io/file.h"
#include "weft/io/files.h"

// The JSON that lists a safetensors file's tensors.
namespace weft::io {

struct StoredTensor {
  std::string name;
  DType dtype = float32;
  Shape shape;
  // Its bytes, counted from the end of the header.
  int64_t begin = 0;
  int64_t end = 0;
};

struct SafetensorsHeader {
  std::vector<StoredTensor> tensors;
  Metadata metadata;
};

/// Checks every entry by itself, and refuses `file` if one is wrong.
[[nodiscard]] SafetensorsHeader parse_header(std::string_view json, const InputFile& file);

[[nodiscard]] std::string format_header(const SafetensorsHeader& header);

}  // namespace weft::io
