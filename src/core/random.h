#pragma once

#include "core/philox.h"
#include "weft/core/random.h"

namespace weft {

/// Takes the next stream of `generator`, or of the default generator if that is null.
[[nodiscard]] RandomStream next_stream(Generator* generator);

}  // namespace weft
