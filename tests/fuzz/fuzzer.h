#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "support/temp_dir.h"
#include "weft/core/named_tensors.h"

// Between driver.cpp, which talks to libFuzzer, and each parser's own file.
namespace weft::fuzz {

/// Gives `input` to the parser. An exception that leaves this is a finding.
void try_input(const std::string& input);

/// Inputs from which the search starts.
[[nodiscard]] std::vector<std::string> seeds();

/// Where the parser's files go.
[[nodiscard]] const test::TempDir& folder();

/// A file under tests/.
[[nodiscard]] std::string test_file(const std::string& path);

/// Ends the run with a finding, unless `holds`.
void require(bool holds, const char* promise);

/// Whether `read` throws `IoError`, which is the only way that a file may be refused.
bool is_refused(const std::function<void()>& read);

/// Reads every element of a small tensor, and the ends of a large one, for the sanitizer to see.
void touch(const Tensor& tensor);

/// Calls `load` and `load_metadata`, and touches what they give.
void load_and_touch(const std::string& path, const std::string& prefix = "");

/// Parts an input that holds two things.
inline const std::string divider = "@@@@";

/// What comes before the first `divider`, and what comes after. Without one, the second is empty.
[[nodiscard]] std::pair<std::string, std::string> halves_of(const std::string& input);

}  // namespace weft::fuzz
