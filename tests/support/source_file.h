#pragma once

#include <filesystem>
#include <string>

namespace weft::test {

/// The path of a file, given from tests/. A program that has moved takes its copy of the sources
/// along, in a folder called `source` beside its own.
[[nodiscard]] inline std::string source_file(const std::string& path) {
  namespace fs = std::filesystem;
  const fs::path moved =
      fs::canonical("/proc/self/exe").parent_path().parent_path() / "source/tests";
  return (fs::exists(moved) ? moved : fs::path(WEFT_TESTS_DIR)) / path;
}

}  // namespace weft::test
