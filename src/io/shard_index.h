#pragma once

#include <string>
#include <vector>

#include "io/file.h"
#include "weft/io/files.h"

namespace weft::io {

/// The JSON with which Hugging Face spreads a model over files:
/// `{"metadata": {...}, "weight_map": {"tensor": "file", ...}}`.
struct ShardIndex {
  struct Place {
    std::string name;
    size_t shard;  ///< A position in `paths`.
  };

  /// Inside the index's folder, and beginning with it.
  std::vector<std::string> paths;
  std::vector<Place> places;
  Metadata metadata;
};

[[nodiscard]] ShardIndex read_shard_index(const InputFile& file);

}  // namespace weft::io
