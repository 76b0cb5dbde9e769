#pragma once

#include <string>

#include "io/zip_reader.h"
#include "weft/core/named_tensors.h"

// A .npz file is a zip archive with NAME.npy for each array.
namespace weft::io {

/// Leaves out members that are not arrays of numbers.
[[nodiscard]] NamedTensors read_npz(const ZipReader& archive);

void write_npz(const NamedTensors& tensors, const std::string& path, bool compress);

}  // namespace weft::io
