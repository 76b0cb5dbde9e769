#pragma once

#include <algorithm>
#include <filesystem>
#include <string>
#include <system_error>
#include <vector>

namespace weft::io {

/// What `folder` holds, sorted by name, without what is hidden.
[[nodiscard]] inline std::vector<std::filesystem::directory_entry> visible_entries(
    const std::filesystem::path& folder, std::error_code& error) {
  using Iterator = std::filesystem::directory_iterator;
  std::vector<std::filesystem::directory_entry> entries;
  for (Iterator entry(folder, error); !error && entry != Iterator(); entry.increment(error)) {
    if (!entry->path().filename().string().starts_with('.')) entries.push_back(*entry);
  }
  std::ranges::sort(entries);
  return entries;
}

/// With its dot.
[[nodiscard]] inline std::string lowercase_extension(const std::filesystem::path& file) {
  std::string extension = file.extension().string();
  for (char& letter : extension) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return extension;
}

}  // namespace weft::io
