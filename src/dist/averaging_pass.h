#pragma once

#include <memory>
#include <span>

#include "autograd/watcher.h"
#include "dist/replica.h"

namespace weft::dist {

/// Averages the gradients of those `replicas` that sync and that a backward pass can reach. Null if
/// there are none.
[[nodiscard]] std::unique_ptr<WatchedPass> start_averaging(
    std::span<detail::Replica* const> replicas, std::span<const LeafId> reachable);

}  // namespace weft::dist
