#pragma once

#include <locale>
#include <sstream>
#include <stdexcept>
#include <string>

namespace examples {

/// The parts, printed end to end.
template <class... Parts>
[[nodiscard]] std::string message(const Parts&... parts) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  (text << ... << parts);
  return text.str();
}

template <class... Parts>
[[noreturn]] void fail(const Parts&... parts) {
  throw std::runtime_error(message(parts...));
}

}  // namespace examples
