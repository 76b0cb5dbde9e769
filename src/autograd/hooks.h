#pragma once

#include <span>

#include "dispatch/graph.h"

namespace weft {

/// Passes each of a node's gradients through that output's hooks, in the order they were added.
void run_hooks(const Node& node, std::span<Tensor> gradients);

}  // namespace weft
