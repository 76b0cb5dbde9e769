#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <new>
#include <optional>
#include <utility>
#include <vector>

#include "core/thread_state.h"

// The caching allocator for host memory: tensors' elements, graph nodes and kernels' scratch.
// Small blocks are cached per thread, without a lock. Large ones share one bounded cache and sit on
// huge pages, so a training step in steady state makes no system call and takes no page fault.
namespace weft {

/// A cache line, and the widest vector.
inline constexpr size_t block_alignment = 64;

/// Sizes are rounded up to whole cache lines, four to each doubling, so that near sizes share.
struct SizeClass {
  constexpr explicit SizeClass(size_t wanted) {
    const size_t last_line = wanted == 0 ? 0 : (wanted - 1) / block_alignment;
    const size_t doublings = last_line < 8 ? 0 : static_cast<size_t>(std::bit_width(last_line)) - 3;
    const size_t steps = last_line >> doublings;
    index = 4 * doublings + steps;
    bytes = ((steps + 1) << doublings) * block_alignment;
  }

  size_t index;
  size_t bytes;
};

/// The first bytes of a cached block.
struct FreeBlock {
  FreeBlock* next;
  size_t bytes;
};

/// One thread's blocks, in a list per size class.
struct ThreadCache {
  static constexpr size_t largest_block = size_t{256} << 10;
  /// It keeps larger ones under `ThreadLimit{1}`, so that a real-time thread takes no lock; and in
  /// a parallel loop, so that scratch does not move from one core's cache to another's.
  static constexpr size_t largest_block_alone = size_t{8} << 20;
  static constexpr size_t most_bytes = size_t{16} << 20;
  /// Lower, if the user's limit is.
  static inline constinit std::atomic<size_t> limit = most_bytes;

  using Lists = std::array<FreeBlock*, SizeClass(largest_block_alone).index + 1>;

  [[nodiscard]] void* pop(FreeBlock*& list, SizeClass size) {
    bytes -= size.bytes;
    return std::exchange(list, list->next);
  }
  void push(void* block, SizeClass size) {
    recent[size.index] = new (block) FreeBlock{recent[size.index], size.bytes};
    bytes += size.bytes;
  }

  size_t bytes = 0;
  Lists recent{};
  /// A full cache drops these first. When none is left, the recent ones become the older ones.
  Lists older{};
};

[[nodiscard]] void* allocate_beyond_thread_cache(size_t bytes);
void free_beyond_thread_cache(void* block, size_t bytes) noexcept;

/// Throws `OutOfMemory` if the system has no room even after the caches are emptied.
[[nodiscard]] inline void* allocate_block(size_t bytes) {
  const SizeClass size(bytes);
  ThreadCache* const cache = thread_state.cache;
  if (bytes > ThreadCache::largest_block || cache == nullptr ||
      cache->recent[size.index] == nullptr) {
    return allocate_beyond_thread_cache(bytes);
  }
  return cache->pop(cache->recent[size.index], size);
}

/// `bytes` is what the block was asked for with. Any thread may free it.
inline void free_block(void* block, size_t bytes) noexcept {
  const SizeClass size(bytes);
  ThreadCache* const cache = thread_state.cache;
  if (bytes > ThreadCache::largest_block || cache == nullptr ||
      cache->bytes + size.bytes > ThreadCache::limit.load(std::memory_order_relaxed)) {
    free_beyond_thread_cache(block, bytes);
    return;
  }
  cache->push(block, size);
}

// These cover the shared cache and the calling thread's. The limit binds every thread's.
[[nodiscard]] size_t cached_block_bytes();
void limit_block_caches(std::optional<size_t> bytes);
void clear_block_caches();

/// A base that makes `new` take from the cache.
struct Pooled {
  // NOLINTNEXTLINE(misc-new-delete-overloads): its partner is the sized form below.
  static void* operator new(size_t bytes) { return allocate_block(bytes); }
  static void operator delete(void* block, size_t bytes) noexcept { free_block(block, bytes); }
};

template <class T>
struct PoolAllocator {
  using value_type = T;

  PoolAllocator() = default;
  template <class Other>
  PoolAllocator(PoolAllocator<Other> /*other*/) {}

  // NOLINTBEGIN(bugprone-sizeof-expression): T may be a pointer.
  T* allocate(size_t count) { return static_cast<T*>(allocate_block(count * sizeof(T))); }
  void deallocate(T* items, size_t count) {
    free_block(static_cast<void*>(items), count * sizeof(T));
  }
  // NOLINTEND(bugprone-sizeof-expression)
  friend bool operator==(PoolAllocator, PoolAllocator) = default;
};

/// A vector that does not call `malloc` in steady state.
template <class T>
using Vector = std::vector<T, PoolAllocator<T>>;

/// Uninitialised elements for the length of a scope.
template <class T>
class Scratch {
 public:
  explicit Scratch(int64_t count)
      : bytes_(std::min(static_cast<size_t>(count), most_count) * sizeof(T)),
        data_(count > 0 ? static_cast<T*>(allocate_block(bytes_)) : nullptr) {}
  ~Scratch() {
    if (data_ != nullptr) free_block(data_, bytes_);
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  [[nodiscard]] T* data() const { return data_; }
  T& operator[](int64_t i) const { return data_[i]; }

 private:
  /// No system grants this many, so a larger count throws instead of wrapping around.
  static constexpr size_t most_count = PTRDIFF_MAX / sizeof(T);

  size_t bytes_;
  T* data_;
};

}  // namespace weft
