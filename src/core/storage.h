#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "core/ref.h"
#include "weft/core/device.h"

namespace weft {

class Packings;

/// Where a kind of device gets its memory.
class Memory {
 public:
  /// At least 64-byte aligned. Throws `OutOfMemory` if there is no room.
  [[nodiscard]] virtual void* allocate(Device device, size_t bytes) const = 0;
  /// Kernels already launched may still use the block.
  virtual void release(Device device, void* block, size_t bytes) const noexcept = 0;

  // Released blocks that it keeps for reuse.
  [[nodiscard]] virtual size_t cached_bytes(Device device) const = 0;
  virtual void set_cache_limit(Device device, std::optional<size_t> bytes) const = 0;
  virtual void empty_cache(Device device) const = 0;

 protected:
  ~Memory() = default;
};

/// The bytes that a tensor shares with its views.
class Storage final : public Counted {
 public:
  /// New bytes, from the user's allocator if there is one. Without `memory`, as on the meta device,
  /// it has a size but no bytes.
  Storage(const Memory* memory, Device device, size_t bytes);
  /// Someone else's bytes, which `keeper` keeps alive.
  Storage(std::byte* data, size_t bytes, std::shared_ptr<void> keeper)
      : data_(data), bytes_(bytes), keeper_(std::move(keeper)), borrowed_(true) {}
  ~Storage();
  void destroy();

  [[nodiscard]] std::byte* data() const { return data_; }
  [[nodiscard]] size_t bytes() const { return bytes_; }
  /// Where the bytes go back to; null if they are borrowed, or from the user's allocator.
  [[nodiscard]] const Memory* memory() const { return memory_; }
  [[nodiscard]] bool is_borrowed() const { return borrowed_; }

  /// Counts writes, so that autograd can tell when a saved tensor has changed.
  [[nodiscard]] uint64_t version() const { return version_.load(std::memory_order_relaxed); }
  void note_write() { version_.fetch_add(1, std::memory_order_relaxed); }

  /// Set when an op that may return a view made this copy instead. A write to it through a
  /// temporary handle was meant for the original, and is refused.
  bool stands_in_for_view = false;
  /// Every tensor on it is read-only.
  bool frozen = false;
  /// Set if it is frozen and not borrowed, so that its bytes can never change.
  std::shared_ptr<Packings> packings;

 private:
  /// Set if the bytes go back there. Otherwise `keeper_` frees them, if anything does.
  const Memory* memory_ = nullptr;
  std::byte* data_ = nullptr;
  size_t bytes_;
  std::shared_ptr<void> keeper_;
  std::atomic<uint64_t> version_ = 0;
  Device device_;
  bool borrowed_ = false;
};

/// What is known about one device's tensors.
struct alignas(block_alignment) DeviceLedger {
  std::atomic<int64_t> allocated_bytes = 0;
  std::atomic<int64_t> peak_bytes = 0;
  std::atomic<bool> has_allocator = false;
};

[[nodiscard]] DeviceLedger& ledger_of(Device device);

}  // namespace weft
