#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "core/ref.h"
#include "weft/core/device.h"

namespace weft {

/// Where a kind of device gets its memory.
class Memory {
 public:
  /// At least 64-byte aligned. Throws `OutOfMemory` if there is no room.
  [[nodiscard]] virtual void* allocate(Device device, size_t bytes) const = 0;
  /// Kernels already launched may still use the block.
  virtual void release(Device device, void* block, size_t bytes) const noexcept = 0;

 protected:
  ~Memory() = default;
};

/// The bytes that a tensor shares with its views.
class Storage final : public Counted {
 public:
  /// Without `memory`, as on the meta device, it has a size but no bytes.
  Storage(const Memory* memory, Device device, size_t bytes)
      : memory_(memory),
        data_(memory != nullptr && bytes > 0
                  ? static_cast<std::byte*>(memory->allocate(device, bytes))
                  : nullptr),
        bytes_(bytes),
        device_(device) {}
  ~Storage() {
    if (data_ != nullptr) memory_->release(device_, data_, bytes_);
  }
  void destroy() { delete this; }

  [[nodiscard]] std::byte* data() const { return data_; }
  [[nodiscard]] size_t bytes() const { return bytes_; }

  /// Counts writes, so that autograd can tell when a saved tensor has changed.
  [[nodiscard]] uint64_t version() const { return version_.load(std::memory_order_relaxed); }
  void note_write() { version_.fetch_add(1, std::memory_order_relaxed); }

  /// Set when an op that may return a view made this copy instead. A write to it through a
  /// temporary handle was meant for the original, and is refused.
  bool stands_in_for_view = false;

 private:
  const Memory* memory_;
  std::byte* data_;
  size_t bytes_;
  std::atomic<uint64_t> version_ = 0;
  Device device_;
};

}  // namespace weft
