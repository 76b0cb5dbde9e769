#pragma once

#include <string>
#include <string_view>

namespace examples {

[[nodiscard]] bool is_utf8(std::string_view text);

/// Turns bytes that come a few at a time into whole characters. A token may end within one.
class Utf8Stream {
 public:
  /// The characters that `bytes` completes, with U+FFFD for bytes that can form none.
  [[nodiscard]] std::string push(std::string_view bytes);
  /// U+FFFD if the last character was left unfinished.
  [[nodiscard]] std::string finish();

 private:
  std::string unfinished_;
};

}  // namespace examples
