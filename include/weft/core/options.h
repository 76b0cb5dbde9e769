#pragma once

namespace weft::detail {

/// The first field of every options struct. No value converts to it, so only designators can fill
/// the struct, and `{0, 2}` is never mistaken for options.
struct ByName {};

}  // namespace weft::detail
