#pragma once

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>

#include "common/message.h"

namespace examples {

[[nodiscard]] inline std::string read_file(const std::string& path) {
  if (std::filesystem::is_directory(path)) fail(path, " is a folder, not a file");
  std::ifstream file(path, std::ios::binary);
  if (!file) fail("cannot open ", path, ": ", std::strerror(errno));
  return {std::istreambuf_iterator<char>(file), {}};
}

}  // namespace examples
