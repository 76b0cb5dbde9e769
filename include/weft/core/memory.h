#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

#include "weft/core/device.h"
#include "weft/core/export.h"

namespace weft {

/// Your own source of memory for tensors' elements. Any thread may call it.
class WEFT_API Allocator {
 public:
  virtual ~Allocator() = default;

  /// A block aligned to at least 16 bytes; 64 is fastest. Null throws `OutOfMemory`.
  [[nodiscard]] virtual void* allocate(size_t bytes) = 0;
  virtual void deallocate(void* block, size_t bytes) noexcept = 0;
};

/// Makes new tensors on `device` take their elements from `allocator`, or if it is null, from Weft
/// again. A tensor keeps its allocator alive, and gives its block back to that one.
WEFT_API void set_allocator(std::shared_ptr<Allocator> allocator, Device device = Device::cpu());

/// What `memory_stats` reports.
struct MemoryStats {
  /// The elements of live tensors, but for borrowed ones.
  int64_t allocated_bytes = 0;
  /// The highest `allocated_bytes` since the start, or since `reset_peak_memory_stats`.
  int64_t peak_allocated_bytes = 0;
  /// Freed memory that Weft keeps for reuse.
  int64_t cached_bytes = 0;
};

/// The memory that tensors take on `device`. The meta device counts what they would take.
[[nodiscard]] WEFT_API MemoryStats memory_stats(Device device = Device::cpu());
/// Starts the peak again from what is allocated now.
WEFT_API void reset_peak_memory_stats(Device device = Device::cpu());

/// Caps the freed memory that is kept for reuse. On the CPU, large blocks share one cache. Each
/// thread also keeps up to 16 MiB, or the limit, to itself; only it can count or free those.
/// `std::nullopt` restores the default.
WEFT_API void set_cache_limit(std::optional<int64_t> bytes, Device device = Device::cpu());
/// Returns cached memory to the system.
WEFT_API void empty_cache(Device device = Device::cpu());

}  // namespace weft
