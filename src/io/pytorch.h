#pragma once

#include <string_view>

#include "io/zip_reader.h"
#include "weft/core/named_tensors.h"

// `torch.save` writes a zip archive with one folder. In it, data.pkl describes the saved object,
// and data/KEY has the bytes of each storage.
namespace weft::io {

[[nodiscard]] bool is_pytorch(const ZipReader& archive);

/// The tensors keep their strides, and share storage as they did. Those that cannot be under
/// `prefix` are not read.
[[nodiscard]] NamedTensors read_pytorch(const ZipReader& archive, std::string_view prefix);

}  // namespace weft::io
