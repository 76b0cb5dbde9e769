#pragma once

#include <span>

#include "dispatch/graph.h"

namespace weft {

/// Passes each of a node's gradients through that output's hooks, in the order they were added.
void run_hooks(const Node& node, std::span<Tensor> gradients);

/// A gradient for a user's code, which may write to it: a copy if other inputs may share it.
[[nodiscard]] Tensor safe_to_write(Tensor gradient);

}  // namespace weft
