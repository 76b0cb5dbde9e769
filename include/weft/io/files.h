#pragma once

#include <map>
#include <string>

#include "weft/core/named_tensors.h"

namespace weft {

/// Text that a file carries beside its tensors.
using Metadata = std::map<std::string, std::string>;

struct SaveOptions {
  detail::ByName _{};
  /// `format` is "pt" unless it is given here, because Hugging Face's loaders ask for it.
  Metadata metadata{};
};

/// Writes tensors of any layout and device as a safetensors file. An earlier file at `path` is
/// replaced in one step, so it stays whole if the save fails or the process is killed.
WEFT_API void save(const NamedTensors& tensors, const std::string& path,
                   const SaveOptions& options = {});

/// Reads a safetensors file onto the CPU, in the order that it lists its tensors.
[[nodiscard]] WEFT_API NamedTensors load(const std::string& path);

/// Reads a safetensors file's metadata, and none of its tensors.
[[nodiscard]] WEFT_API Metadata load_metadata(const std::string& path);

}  // namespace weft
