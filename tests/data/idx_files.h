#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace weft::test {

/// The bytes of an IDX file of unsigned bytes.
[[nodiscard]] inline std::string idx_file(const std::vector<uint32_t>& shape,
                                          const std::string& elements) {
  std::string bytes{0, 0, 8, static_cast<char>(shape.size())};
  for (const uint32_t size : shape) {
    for (const int shift : {24, 16, 8, 0}) bytes += static_cast<char>(size >> shift);
  }
  return bytes + elements;
}

}  // namespace weft::test
