#include "core/storage.h"

#include <array>
#include <mutex>

#include "core/arithmetic.h"
#include "core/fail.h"
#include "core/fork.h"
#include "weft/core/memory.h"

namespace weft {
namespace {

/// The CPU, meta, and then each GPU.
constexpr size_t device_places = 2 + UINT8_MAX + 1;

size_t place_of(Device device) {
  if (device.is_cuda()) return 2 + device.index();
  return device.is_cpu() ? 0 : 1;
}

constinit std::array<DeviceLedger, device_places> ledgers;

constinit std::mutex allocators_mutex;
[[maybe_unused]] const bool fork_waits = hold_across_fork<allocators_mutex>();

/// Call it with the lock held.
std::shared_ptr<Allocator>& user_allocator(Device device) {
  // Never destroyed, since static tensors may be made after it would be.
  static auto& allocators = *new std::array<std::shared_ptr<Allocator>, device_places>;
  return allocators[place_of(device)];
}

/// Null if the user has no allocator for the device.
[[gnu::noinline]] std::shared_ptr<void> block_from_user(Device device, size_t bytes) {
  std::shared_ptr<Allocator> allocator;
  {
    const std::lock_guard lock(allocators_mutex);
    allocator = user_allocator(device);
  }
  if (!allocator) return nullptr;

  void* const start = allocator->allocate(bytes);
  if (start == nullptr) {
    fail<OutOfMemory>("out of memory on {}: your allocator refused {} bytes", device, bytes);
  }
  std::shared_ptr<void> block(
      start, [allocator, bytes](void* freed) { allocator->deallocate(freed, bytes); },
      PoolAllocator<std::byte>());
  if (reinterpret_cast<uintptr_t>(start) % 16 != 0) {
    fail<Error>("Allocator: a block for {} is not aligned to 16 bytes", device);
  }
  return block;
}

}  // namespace

DeviceLedger& ledger_of(Device device) { return ledgers[place_of(device)]; }

void set_allocator(std::shared_ptr<Allocator> allocator, Device device) {
  if (device.is_meta()) fail<DeviceError>("set_allocator: the meta device has no memory");
  const std::lock_guard lock(allocators_mutex);
  // Swapped, so that the old one is destroyed after the lock is released.
  user_allocator(device).swap(allocator);
  ledger_of(device).has_allocator = user_allocator(device) != nullptr;
}

Storage::Storage(const Memory* memory, Device device, size_t bytes)
    : bytes_(bytes), device_(device) {
  DeviceLedger& ledger = ledger_of(device);
  if (memory != nullptr && bytes > 0) {
    if (ledger.has_allocator.load(std::memory_order_relaxed)) {
      keeper_ = block_from_user(device, bytes);
    }
    memory_ = keeper_ ? nullptr : memory;
    data_ = static_cast<std::byte*>(keeper_ ? keeper_.get() : memory->allocate(device, bytes));
  }

  const auto size = static_cast<int64_t>(bytes);
  const int64_t total =
      wrapping_add(ledger.allocated_bytes.fetch_add(size, std::memory_order_relaxed), size);
  int64_t peak = ledger.peak_bytes.load(std::memory_order_relaxed);
  while (total > peak && !ledger.peak_bytes.compare_exchange_weak(peak, total)) {
  }
}

Storage::~Storage() {
  if (borrowed_) return;
  ledger_of(device_).allocated_bytes.fetch_sub(static_cast<int64_t>(bytes_),
                                               std::memory_order_relaxed);
  if (memory_ != nullptr) memory_->release(device_, data_, bytes_);
}

void Storage::destroy() { delete this; }

}  // namespace weft
