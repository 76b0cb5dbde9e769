#include "core/blocks.h"

#include <pthread.h>
#include <sys/mman.h>

#include <array>
#include <bit>
#include <cstdlib>
#include <mutex>
#include <new>
#include <utility>

#include "core/fail.h"
#include "core/thread_state.h"

namespace weft {
namespace {

constexpr size_t kib = 1024;
constexpr size_t mib = 1024 * kib;

constexpr size_t largest_small_block = 256 * kib;
constexpr size_t thread_cache_limit = 16 * mib;
constexpr size_t shared_cache_limit = 1024 * mib;
constexpr size_t huge_page = 2 * mib;

// A reused block would hide overruns and stale pointers from AddressSanitizer.
#ifdef WEFT_ADDRESS_SANITIZER
constexpr bool caching = false;
#else
constexpr bool caching = true;
#endif

/// Sizes are rounded up to whole cache lines, four to each doubling, so that near sizes share.
struct SizeClass {
  size_t index;
  size_t bytes;
};

constexpr SizeClass size_class(size_t bytes) {
  const size_t last_line = bytes == 0 ? 0 : (bytes - 1) / block_alignment;
  const size_t doublings = static_cast<size_t>(std::bit_width(last_line | 7)) - 3;
  const size_t steps = last_line >> doublings;
  return {4 * doublings + steps, ((steps + 1) << doublings) * block_alignment};
}

/// The first bytes of a cached block.
struct FreeBlock {
  FreeBlock* next;
  size_t bytes;
};

void* map_huge_pages(size_t bytes) {
  // The kernel backs only aligned ranges with huge pages, so map extra and trim both ends.
  void* mapping =
      mmap(nullptr, bytes + huge_page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return nullptr;
  const size_t lead = -reinterpret_cast<uintptr_t>(mapping) % huge_page;
  std::byte* block = static_cast<std::byte*>(mapping) + lead;
  if (lead > 0) munmap(mapping, lead);
  munmap(block + bytes, huge_page - lead);
  madvise(block, bytes, MADV_HUGEPAGE);
  return block;
}

void* take_from_system(size_t bytes) {
  if (caching && bytes >= huge_page) return map_huge_pages(bytes);
  void* block = nullptr;
  return posix_memalign(&block, block_alignment, bytes) == 0 ? block : nullptr;
}

void return_to_system(void* block, size_t bytes) {
  if (caching && bytes >= huge_page) {
    munmap(block, bytes);
  } else {
    std::free(block);
  }
}

void return_to_system(FreeBlock* list) {
  while (list != nullptr) {
    FreeBlock* const next = list->next;
    return_to_system(list, list->bytes);
    list = next;
  }
}

/// Large blocks, newest first, so that the warmest is reused and the stalest is dropped.
class SharedCache {
 public:
  static SharedCache& instance() {
    // Never destroyed, since static tensors may be freed after it would be.
    static SharedCache& cache = *new SharedCache;
    return cache;
  }

  void* take(size_t bytes) {
    const std::lock_guard lock(mutex_);
    for (FreeBlock** link = &newest_; *link != nullptr; link = &(*link)->next) {
      if ((*link)->bytes != bytes) continue;
      bytes_ -= bytes;
      return std::exchange(*link, (*link)->next);
    }
    return nullptr;
  }

  void put(void* block, size_t bytes) {
    const std::lock_guard lock(mutex_);
    newest_ = new (block) FreeBlock{newest_, bytes};
    bytes_ += bytes;
    if (bytes_ > shared_cache_limit) trim(shared_cache_limit);
  }

  void clear() {
    const std::lock_guard lock(mutex_);
    trim(0);
  }

 private:
  SharedCache() {
    // A child must not inherit the lock from a thread that it does not have.
    const auto unlock = [] { instance().mutex_.unlock(); };
    pthread_atfork([] { instance().mutex_.lock(); }, unlock, unlock);
  }

  void trim(size_t limit) {
    bytes_ = 0;
    FreeBlock** link = &newest_;
    for (; *link != nullptr && bytes_ + (*link)->bytes <= limit; link = &(*link)->next) {
      bytes_ += (*link)->bytes;
    }
    return_to_system(std::exchange(*link, nullptr));
  }

  std::mutex mutex_;
  FreeBlock* newest_ = nullptr;
  size_t bytes_ = 0;
};

}  // namespace

/// Small blocks, in one list per size class.
struct ThreadCache {
  std::array<FreeBlock*, size_class(largest_small_block).index + 1> lists{};
  size_t bytes = 0;

  void clear() {
    for (FreeBlock*& list : lists) return_to_system(std::exchange(list, nullptr));
    bytes = 0;
  }
};

namespace {

void start_thread_cache() {
  struct Reaper {
    ~Reaper() {
      thread_state.cache->clear();
      delete std::exchange(thread_state.cache, nullptr);
      thread_state.exiting = true;
    }
  };
  thread_state.cache = new ThreadCache;
  static thread_local const Reaper reaper;
}

[[gnu::noinline]] void* allocate_uncached(size_t bytes) {
  if (caching && thread_state.cache == nullptr && !thread_state.exiting) start_thread_cache();
  if (bytes > largest_small_block) {
    if (void* block = SharedCache::instance().take(bytes)) return block;
  }
  if (void* block = take_from_system(bytes)) return block;

  SharedCache::instance().clear();
  if (thread_state.cache != nullptr) thread_state.cache->clear();
  if (void* block = take_from_system(bytes)) return block;
  fail<OutOfMemory>("out of memory on cpu: the system refused {:.1f} MiB; use smaller tensors",
                    static_cast<double>(bytes) / mib);
}

}  // namespace

void* allocate_block(size_t bytes) {
  if (!caching) return allocate_uncached(bytes);
  const SizeClass size = size_class(bytes);
  ThreadCache* const cache = thread_state.cache;
  if (bytes <= largest_small_block && cache != nullptr) {
    if (FreeBlock*& list = cache->lists[size.index]; list != nullptr) {
      cache->bytes -= size.bytes;
      return std::exchange(list, list->next);
    }
  }
  return allocate_uncached(size.bytes);
}

void free_block(void* block, size_t bytes) noexcept {
  const SizeClass size = size_class(bytes);
  ThreadCache* const cache = thread_state.cache;
  if (bytes <= largest_small_block && cache != nullptr && cache->bytes < thread_cache_limit) {
    cache->lists[size.index] = new (block) FreeBlock{cache->lists[size.index], size.bytes};
    cache->bytes += size.bytes;
  } else if (caching && bytes > largest_small_block && size.bytes <= shared_cache_limit) {
    SharedCache::instance().put(block, size.bytes);
  } else {
    return_to_system(block, size.bytes);
  }
}

}  // namespace weft
