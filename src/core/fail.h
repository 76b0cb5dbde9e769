#pragma once

#include <fmt/core.h>

#include <concepts>
#include <string>

#include "weft/core/device.h"
#include "weft/core/dtype.h"
#include "weft/core/error.h"
#include "weft/core/shape.h"

namespace weft {

/// The one place where fmt's formatter is compiled; other files pay only for <fmt/core.h>.
std::string format_erased(fmt::string_view pattern, fmt::format_args args);

/// `fmt::format`, which also takes shapes, dtypes and devices.
template <class... Args>
[[nodiscard]] std::string text(fmt::format_string<const Args&...> pattern, const Args&... args) {
  return format_erased(pattern, fmt::make_format_args(args...));
}

/// Throws `Kind`. A message reads "op: what it got; what to do".
template <std::derived_from<Error> Kind, class... Args>
[[noreturn, gnu::cold, gnu::noinline]] void fail(fmt::format_string<const Args&...> pattern,
                                                 const Args&... args) {
  throw Kind(format_erased(pattern, fmt::make_format_args(args...)));
}

template <class T>
struct FormatWithToString {
  constexpr auto parse(fmt::format_parse_context& context) { return context.begin(); }
  auto format(const T& value, fmt::format_context& context) const {
    auto out = context.out();
    for (const char letter : to_string(value)) *out++ = letter;
    return out;
  }
};

}  // namespace weft

template <>
struct fmt::formatter<weft::Shape> : weft::FormatWithToString<weft::Shape> {};
template <>
struct fmt::formatter<weft::DType> : weft::FormatWithToString<weft::DType> {};
template <>
struct fmt::formatter<weft::Device> : weft::FormatWithToString<weft::Device> {};
