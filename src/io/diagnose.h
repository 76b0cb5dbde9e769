#pragma once

#include <cstddef>
#include <string>
#include <string_view>

// Words for why a file could not be used.
namespace weft::io {

/// How much of a file `foreign_kind` needs to see.
inline constexpr size_t telltale_bytes = 64;

/// What a file that begins with `start` is, if it is one of those that often turn up in the place
/// of data: "an HTML page ...". Empty otherwise.
[[nodiscard]] std::string_view foreign_kind(std::string_view start);

/// The first byte after any white space and byte-order mark, or 0.
[[nodiscard]] char first_mark(std::string_view start);

/// `errno`, in words.
[[nodiscard]] std::string last_system_error();

}  // namespace weft::io
