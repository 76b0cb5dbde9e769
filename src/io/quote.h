#pragma once

#include <string>

namespace weft::io {

[[nodiscard]] bool is_utf8(const std::string& bytes);

/// `value` as a JSON string. Bytes that are not UTF-8 are replaced.
[[nodiscard]] std::string json_string(const std::string& value);

/// Text from a file, made fit for an error message: quoted, escaped and cut short.
[[nodiscard]] std::string quoted_name(const std::string& name);

}  // namespace weft::io
