#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "weft/core/tensor.h"

// How weft::dist, a library of its own, gets gradients while a backward pass is still running.
namespace weft {

using LeafId = uint64_t;

/// Absent unless backward passes that start now would add to the tensor's `grad()`.
[[nodiscard]] WEFT_API std::optional<LeafId> leaf_id(const Tensor& tensor);

/// Follows one backward pass. If the pass fails, it is destroyed without `finish`.
class WatchedPass {
 public:
  virtual ~WatchedPass() = default;

  /// Offers a leaf's gradient as soon as it is whole, after its hooks; it is absent if none came.
  /// Returning true leaves that leaf's `grad()` to `finish`.
  virtual bool take(LeafId leaf, const Tensor& gradient) = 0;
  /// Called before each derivative.
  virtual void advance() = 0;
  /// Called after the last. If it throws, the pass changes no other `grad()`.
  virtual void finish() = 0;
};

/// Gets the leaves that a pass can reach. Returns null to leave the pass alone.
using PassWatcher = std::unique_ptr<WatchedPass> (*)(std::span<const LeafId> reachable);

/// Shows `watcher` every later `backward()`, on any thread. Null stops that.
WEFT_API void watch_backward(PassWatcher watcher);

}  // namespace weft
