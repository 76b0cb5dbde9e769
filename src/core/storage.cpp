#include "core/storage.h"

#include <array>
#include <map>
#include <mutex>

#include "core/arithmetic.h"
#include "core/fail.h"
#include "weft/core/memory.h"

namespace weft {
namespace {

/// The CPU, meta, and then each GPU.
constinit std::array<DeviceLedger, 2 + UINT8_MAX + 1> ledgers;

struct UserAllocators {
  /// Never destroyed, since static tensors may be made after it would be.
  static UserAllocators& instance() {
    static UserAllocators& allocators = *new UserAllocators;
    return allocators;
  }

  std::mutex mutex;
  std::map<const DeviceLedger*, std::shared_ptr<Allocator>> by_device;
};

/// Null if the user has no allocator for the device.
[[gnu::noinline]] std::shared_ptr<void> block_from_user(Device device, size_t bytes) {
  std::shared_ptr<Allocator> allocator;
  {
    UserAllocators& allocators = UserAllocators::instance();
    const std::lock_guard lock(allocators.mutex);
    allocator = allocators.by_device[&ledger_of(device)];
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

DeviceLedger& ledger_of(Device device) {
  if (device.is_cuda()) return ledgers[2 + device.index()];
  return ledgers[device.is_cpu() ? 0 : 1];
}

void set_allocator(Device device, std::shared_ptr<Allocator> allocator) {
  if (device.is_meta()) fail<DeviceError>("set_allocator: the meta device has no memory");
  UserAllocators& allocators = UserAllocators::instance();
  const std::lock_guard lock(allocators.mutex);
  ledger_of(device).has_allocator = allocator != nullptr;
  // Swapped, so that the old one is destroyed after the lock is released.
  allocators.by_device[&ledger_of(device)].swap(allocator);
}

Storage::Storage(const Memory* memory, Device device, size_t bytes)
    : bytes_(bytes), device_(device) {
  DeviceLedger& ledger = ledger_of(device);
  if (memory != nullptr && bytes > 0) {
    if (ledger.has_allocator.load(std::memory_order_relaxed))
      keeper_ = block_from_user(device, bytes);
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
