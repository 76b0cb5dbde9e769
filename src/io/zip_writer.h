#pragma once

#include <string>
#include <vector>

#include "weft/core/tensor.h"

namespace weft::io {

struct NewMember {
  std::string name;
  std::string preamble;
  Tensor elements;  ///< Contiguous, and on the CPU.
};

/// Writes an archive in one step, as zip64 where it must. The same members give the same bytes.
void write_zip(const std::vector<NewMember>& members, const std::string& path, bool compress);

}  // namespace weft::io
