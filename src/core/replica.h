#pragma once

#include <cstdint>

#include "weft/core/export.h"

// What the library knows of data-parallel training. weft::dist, a library of its own, calls what
// is exported here.
namespace weft {

/// Which copy of a model this process trains; 0 if there are no others. Only replica 0 writes
/// checkpoints and progress, and each gets its own numbers from the default generator.
[[nodiscard]] int replica();
WEFT_API void set_replica(int rank);

/// A draw from the default generator that does not depend on the replica.
[[nodiscard]] WEFT_API uint64_t draw_shared_seed();

}  // namespace weft
