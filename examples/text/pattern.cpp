#include "text/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <new>

#include "common/message.h"

namespace examples {
namespace {

PCRE2_SPTR bytes_of(std::string_view text) { return reinterpret_cast<PCRE2_SPTR>(text.data()); }

std::string describe(int error) {
  std::array<PCRE2_UCHAR, 256> text{};
  pcre2_get_error_message(error, text.data(), text.size());
  return reinterpret_cast<const char*>(text.data());
}

/// PCRE2's `\s` takes in U+180E, which is no space to Unicode or to the `tokenizers` library.
std::string with_unicode_spaces(std::string_view expression) {
  std::string result;
  while (!expression.empty()) {
    const std::string_view unit = expression.substr(0, expression.front() == '\\' ? 2 : 1);
    result += unit == R"(\s)"   ? R"(\p{White_Space})"
              : unit == R"(\S)" ? R"(\P{White_Space})"
                                : unit;
    expression.remove_prefix(unit.size());
  }
  return result;
}

using Limits = std::unique_ptr<pcre2_match_context, void (*)(pcre2_match_context*)>;

/// Published patterns take a few steps for each byte. Others can backtrack without end.
Limits limits_for(std::string_view text) {
  Limits limits(pcre2_match_context_create(nullptr), pcre2_match_context_free);
  if (!limits) throw std::bad_alloc();
  pcre2_set_match_limit(limits.get(), std::min<size_t>(10'000 + (100 * text.size()), UINT32_MAX));
  constexpr uint32_t heap_kibibytes = 64 << 10;
  pcre2_set_heap_limit(limits.get(), heap_kibibytes);
  return limits;
}

}  // namespace

Pattern::Pattern(std::string_view expression) {
  const std::string source = with_unicode_spaces(expression);
  int error = 0;
  PCRE2_SIZE offset = 0;
  // `\C` matches one byte, so it could leave a piece that is not UTF-8.
  constexpr uint32_t options = PCRE2_UTF | PCRE2_UCP | PCRE2_NEVER_BACKSLASH_C;
  code_.reset(pcre2_compile(bytes_of(source), source.size(), options, &error, &offset, nullptr),
              pcre2_code_free);
  if (!code_) fail("cannot read the pattern ", expression, ": ", describe(error));
}

void Pattern::split(std::string_view text, std::vector<std::string>& pieces) const {
  const std::unique_ptr<pcre2_match_data, void (*)(pcre2_match_data*)> match(
      pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
  const Limits limits = limits_for(text);
  size_t done = 0;
  while (done < text.size()) {
    const int status = pcre2_match(code_.get(), bytes_of(text), text.size(), done,
                                   PCRE2_NO_UTF_CHECK | PCRE2_NOTEMPTY, match.get(), limits.get());
    if (status == PCRE2_ERROR_NOMATCH) break;
    if (status < 0) fail("cannot split the text into words: ", describe(status));
    const PCRE2_SIZE* const ends = pcre2_get_ovector_pointer(match.get());
    if (ends[0] > done) pieces.emplace_back(text.substr(done, ends[0] - done));
    pieces.emplace_back(text.substr(ends[0], ends[1] - ends[0]));
    done = ends[1];
  }
  if (done < text.size()) pieces.emplace_back(text.substr(done));
}

}  // namespace examples
