#define FMT_HEADER_ONLY
#include "core/fail.h"

namespace weft {

std::string format_erased(fmt::string_view pattern, fmt::format_args args) {
  return fmt::vformat(pattern, args);
}

}  // namespace weft
