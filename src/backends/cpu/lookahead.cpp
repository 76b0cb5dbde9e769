#include "backends/cpu/lookahead.h"

#include <algorithm>

#include "backends/cpu/prefetch.h"
#include "core/arithmetic.h"

namespace weft::cpu {

void Lookahead::fetch(int64_t offset, int64_t bytes) const {
#ifdef __x86_64__
  // AMD's hardware keeps ahead by itself, and this only gets in its way.
  if (__builtin_cpu_is("amd")) return;
#endif
  constexpr int64_t line = 64;
  constexpr int64_t page = 4096;
  constexpr int64_t span_bytes = 4 * page;
  // Each page that the loop enters asks for this much more of every page in the next span.
  constexpr int64_t share = 4 * line;
  // What is fetched much earlier than it is used would be pushed out again.
  const int64_t end = offset + std::min(bytes, 4 * span_bytes);
  for (int64_t at = round_up(offset, page); at < end; at += page) {
    const int64_t next_span = (at / span_bytes + 1) * span_bytes;
    const int64_t first = next_span + at % span_bytes / page * share;
    for (int64_t i = first; i < first + share; i += line) {
      for (int64_t j = 0; j < span_bytes; j += page) prefetch(data_, i + j);
    }
  }
}

}  // namespace weft::cpu
