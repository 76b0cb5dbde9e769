#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

// The caching allocator for host memory: tensors' elements, graph nodes and kernels' scratch.
// Small blocks are cached per thread, without a lock. Large ones share one bounded cache and sit on
// huge pages, so a training step in steady state makes no system call and takes no page fault.
namespace weft {

/// A cache line, and the widest vector.
inline constexpr size_t block_alignment = 64;

/// Throws `OutOfMemory` if the system has no room even after the caches are emptied.
[[nodiscard]] void* allocate_block(size_t bytes);
/// `bytes` is what the block was asked for with. Any thread may free it.
void free_block(void* block, size_t bytes) noexcept;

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
      : bytes_(static_cast<size_t>(count) * sizeof(T)),
        data_(count > 0 ? static_cast<T*>(allocate_block(bytes_)) : nullptr) {}
  ~Scratch() {
    if (data_ != nullptr) free_block(data_, bytes_);
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  [[nodiscard]] T* data() const { return data_; }
  T& operator[](int64_t i) const { return data_[i]; }

 private:
  size_t bytes_;
  T* data_;
};

}  // namespace weft
