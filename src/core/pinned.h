#pragma once

#include <atomic>

namespace weft {

/// Null until a tensor is pinned. Then it waits for the uploads that are still reading the block
/// around `address`, if that is pinned memory.
inline constinit std::atomic<void (*)(const void* address)> wait_for_uploads = nullptr;

}  // namespace weft
