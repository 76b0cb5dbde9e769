#pragma once

#include "core/function_ref.h"

namespace weft {

/// Calls `task(0)` to `task(count - 1)`, which must not throw, on the calling thread and up to
/// `team_size - 1` workers. They take on the caller's rounding and denormal modes meanwhile.
void run_on_workers(int team_size, int count, FunctionRef<void(int)> task);

/// Whether this process was forked from one that had started workers. It can then have none.
[[nodiscard]] bool workers_are_lost();

}  // namespace weft
