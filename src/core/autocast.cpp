#include "weft/core/autocast.h"

#include "core/fail.h"
#include "core/thread_state.h"

namespace weft {

Autocast::Autocast(DType dtype, const AutocastOptions& options) : previous_(thread_state.autocast) {
  if (dtype != bfloat16 && dtype != float16 && dtype != float32) {
    fail<DTypeError>("Autocast: got {}; it takes bfloat16, float16, or float32 to turn it off",
                     dtype);
  }
  const bool enabled = options.enabled && dtype != float32;
  thread_state.autocast = enabled ? std::optional(dtype) : std::nullopt;
}

Autocast::~Autocast() { thread_state.autocast = previous_; }

bool is_autocast_enabled() { return thread_state.autocast.has_value(); }

DType get_autocast_dtype() { return thread_state.autocast.value_or(float32); }

}  // namespace weft
