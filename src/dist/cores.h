#pragma once

#include "dist/communicator.h"

namespace weft::dist {

/// Gives this rank its part of the cores that it shares with others on its `machine`, and warns if
/// it is bound to one core while others lie idle. A thread count that the user chose stops both.
void divide_cores(const Communicator& machine, int world_rank);

}  // namespace weft::dist
