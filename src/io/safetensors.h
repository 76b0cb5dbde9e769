#pragma once

#include <string>

#include "io/file.h"
#include "weft/io/files.h"

namespace weft::io {

[[nodiscard]] NamedTensors read_safetensors(const InputFile& file);
[[nodiscard]] Metadata read_safetensors_metadata(const InputFile& file);

void write_safetensors(const NamedTensors& tensors, const std::string& path,
                       const Metadata& metadata);

}  // namespace weft::io
