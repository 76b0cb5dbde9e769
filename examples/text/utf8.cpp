#include "text/utf8.h"

#include <utility>

namespace examples {
namespace {

constexpr std::string_view replacement = "\uFFFD";

/// The length of the character that `first` starts, or 0 if it starts none.
size_t length_from(unsigned char first) {
  if (first < 0x80) return 1;
  if (first < 0xC2 || first > 0xF4) return 0;
  return first < 0xE0 ? 2 : first < 0xF0 ? 3 : 4;
}

/// The limits on a second byte rule out overlong forms, surrogates and anything past U+10FFFF.
bool continues(std::string_view start, unsigned char next) {
  const unsigned char lowest = start == "\xE0" ? 0xA0 : start == "\xF0" ? 0x90 : 0x80;
  const unsigned char highest = start == "\xED" ? 0x9F : start == "\xF4" ? 0x8F : 0xBF;
  return next >= lowest && next <= highest;
}

}  // namespace

bool is_utf8(std::string_view text) { return Utf8Stream().push(text) == text; }

std::string Utf8Stream::push(std::string_view bytes) {
  std::string whole;
  for (const char byte : bytes) {
    if (!continues(unfinished_, byte)) whole += finish();
    unfinished_ += byte;
    const size_t length = length_from(unfinished_.front());
    if (length == 0) {
      whole += finish();
    } else if (length == unfinished_.size()) {
      whole += std::exchange(unfinished_, {});
    }
  }
  return whole;
}

std::string Utf8Stream::finish() {
  return std::string(std::exchange(unfinished_, {}).empty() ? "" : replacement);
}

}  // namespace examples
