#pragma once

#include <span>
#include <string_view>

#include "dispatch/graph.h"

namespace weft {

/// Where a backward pass starts.
struct Root {
  Edge edge;
  Tensor gradient;
};

/// Checks that `output` can be differentiated, and that `gradient` fits it. An absent one means 1.
[[nodiscard]] Root root_of(std::string_view op, const Tensor& output, const Tensor& gradient);

/// Runs backward from `root`, and adds to the `grad` of every leaf that it reaches.
void backward_into_leaves(Root root, bool retain_graph);

/// Runs only the part of the graph that lies between `roots` and `targets`, and gives the gradient
/// at each target: absent if no root depends on it.
[[nodiscard]] Vector<Tensor> backward_to(std::span<const Edge> targets, std::span<Root> roots,
                                         bool retain_graph);

}  // namespace weft
