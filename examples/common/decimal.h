#pragma once

#include <CLI/CLI.hpp>
#include <algorithm>
#include <string>

namespace examples {

/// A transform for an integer option. Without it CLI11 reads as C does, where 010 is eight.
[[nodiscard]] inline CLI::Validator decimal() {
  const auto drop_leading_zeros = [](std::string& text) -> std::string {
    const size_t first = text.starts_with('-') || text.starts_with('+') ? 1 : 0;
    if (first == text.size() || text.find_first_not_of("0123456789", first) != text.npos) {
      return "cannot read '" + text + "' as a whole number";
    }
    text.erase(first, std::min(text.find_first_not_of('0', first), text.size() - 1) - first);
    return "";
  };
  return {drop_leading_zeros, ""};
}

}  // namespace examples
