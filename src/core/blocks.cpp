#include "core/blocks.h"

#include <pthread.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <mutex>
#include <new>
#include <utility>

#include "core/fail.h"

namespace weft {
namespace {

constexpr size_t mib = size_t{1} << 20;
constexpr size_t huge_page = 2 * mib;

// A reused block would hide overruns and stale pointers from AddressSanitizer.
#ifdef WEFT_ADDRESS_SANITIZER
constexpr bool caching = false;
#else
constexpr bool caching = true;
#endif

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
    if (bytes > limit_) {
      return_to_system(block, bytes);
      return;
    }
    newest_ = new (block) FreeBlock{newest_, bytes};
    bytes_ += bytes;
    if (bytes_ > limit_) trim(limit_);
  }

  [[nodiscard]] size_t bytes() {
    const std::lock_guard lock(mutex_);
    return bytes_;
  }

  void set_limit(size_t bytes) {
    const std::lock_guard lock(mutex_);
    trim(limit_ = bytes);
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
  size_t limit_ = 1024 * mib;
};

void clear_thread_cache() {
  if (thread_state.cache == nullptr) return;
  const ThreadCache cached = std::exchange(*thread_state.cache, {});
  for (FreeBlock* list : cached.lists) return_to_system(list);
}

void start_thread_cache() {
  struct Reaper {
    ~Reaper() {
      clear_thread_cache();
      delete std::exchange(thread_state.cache, nullptr);
      thread_state.exiting = true;
    }
  };
  thread_state.cache = new ThreadCache;
  static thread_local const Reaper reaper;
}

}  // namespace

size_t cached_block_bytes() {
  return SharedCache::instance().bytes() +
         (thread_state.cache != nullptr ? thread_state.cache->bytes : 0);
}

void limit_block_caches(size_t bytes) {
  SharedCache::instance().set_limit(bytes);
  ThreadCache::limit = std::min(bytes, ThreadCache::most_bytes);
  if (cached_block_bytes() > bytes) clear_thread_cache();
}

void clear_block_caches() {
  SharedCache::instance().clear();
  clear_thread_cache();
}

void* allocate_beyond_thread_cache(size_t bytes) {
  if (caching) bytes = SizeClass(bytes).bytes;
  if (caching && thread_state.cache == nullptr && !thread_state.exiting) start_thread_cache();
  if (bytes > ThreadCache::largest_block) {
    if (void* block = SharedCache::instance().take(bytes)) return block;
  }
  if (void* block = take_from_system(bytes)) return block;

  clear_block_caches();
  if (void* block = take_from_system(bytes)) return block;
  fail<OutOfMemory>("out of memory on cpu: the system refused {:.1f} MiB; use smaller tensors",
                    static_cast<double>(bytes) / mib);
}

void free_beyond_thread_cache(void* block, size_t bytes) noexcept {
  bytes = SizeClass(bytes).bytes;
  if (caching && bytes > ThreadCache::largest_block) {
    SharedCache::instance().put(block, bytes);
  } else {
    return_to_system(block, bytes);
  }
}

}  // namespace weft
