#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace weft {

/// Lines of aligned cells, with a rule under the first. The first `left_columns` are flush left.
/// Control characters are shown as escapes, so that a cell stays on its line.
[[nodiscard]] std::string format_table(std::vector<std::vector<std::string>> rows,
                                       size_t left_columns);

/// Three significant digits and an SI prefix: "1.25 ms", "340 MB".
[[nodiscard]] std::string with_si_prefix(double value, const std::string& unit);

}  // namespace weft
