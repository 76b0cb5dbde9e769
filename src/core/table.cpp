#include "core/table.h"

#include <algorithm>
#include <array>

#include "core/fail.h"

namespace weft {
namespace {

std::string printable(const std::string& cell) {
  std::string shown;
  for (const char letter : cell) {
    const auto byte = static_cast<unsigned char>(letter);
    shown += byte < ' ' || byte == 0x7F ? text("\\x{:02x}", byte) : std::string(1, letter);
  }
  return shown;
}

/// In characters of UTF-8.
size_t width_of(const std::string& cell) {
  return static_cast<size_t>(
      std::ranges::count_if(cell, [](char byte) { return (byte & 0xC0) != 0x80; }));
}

}  // namespace

std::string format_table(std::vector<std::vector<std::string>> rows, size_t left_columns) {
  std::vector<size_t> widths(rows.front().size());
  for (std::vector<std::string>& row : rows) {
    for (size_t c = 0; c < row.size(); ++c) {
      row[c] = printable(row[c]);
      widths[c] = std::max(widths[c], width_of(row[c]));
    }
  }
  std::vector<std::string>& rule = *rows.emplace(rows.begin() + 1);
  for (const size_t width : widths) rule.emplace_back(width, '-');

  std::string table;
  for (const std::vector<std::string>& row : rows) {
    for (size_t c = 0; c < row.size(); ++c) {
      const std::string padding(widths[c] - width_of(row[c]), ' ');
      table += (c < left_columns ? row[c] + padding : padding + row[c]) + "  ";
    }
    table.erase(table.find_last_not_of(' ') + 1);
    table += '\n';
  }
  return table;
}

std::string with_si_prefix(double value, const std::string& unit) {
  constexpr std::array prefixes{"n", "u", "m", "", "k", "M", "G", "T", "P", "E"};
  size_t prefix = 3;
  for (; value > 0 && value < 0.9995 && prefix > 0; --prefix) value *= 1000;
  for (; value >= 999.5 && prefix + 1 < prefixes.size(); ++prefix) value /= 1000;
  return text("{:.3g} {}{}", value, prefixes[prefix], unit);
}

}  // namespace weft
