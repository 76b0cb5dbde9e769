#pragma once

#include "core/philox.h"
#include "weft/core/random.h"

namespace weft {

/// Takes the next stream of `generator`, or of the default generator if that is null.
[[nodiscard]] RandomStream next_stream(Generator* generator);

/// The stream that `generator` would give next.
[[nodiscard]] RandomStream position_of(const Generator& generator);
void seek(Generator& generator, RandomStream position);

}  // namespace weft
