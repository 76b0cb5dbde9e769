#include "core/blocks.h"

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <bitset>
#include <cstdlib>
#include <functional>
#include <mutex>
#include <new>
#include <optional>
#include <utility>

#include "core/fail.h"
#include "core/fork.h"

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

/// Of blocks on huge pages, in use or cached.
constinit std::atomic<size_t> mapped_bytes = 0;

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
  mapped_bytes += bytes;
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
    mapped_bytes -= bytes;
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

constinit std::mutex shared_mutex;
[[maybe_unused]] const bool fork_waits = hold_across_fork<shared_mutex>();

/// Large blocks, newest first, so that the warmest is reused and the stalest is dropped.
class SharedCache {
 public:
  void* take(size_t bytes) {
    const std::lock_guard lock(shared_mutex);
    for (FreeBlock** link = &newest_; *link != nullptr; link = &(*link)->next) {
      if ((*link)->bytes != bytes) continue;
      bytes_ -= bytes;
      return std::exchange(*link, (*link)->next);
    }
    if (!chosen_limit_) adapt_to_miss(bytes);
    return nullptr;
  }

  void put(void* block, size_t bytes) {
    const std::lock_guard lock(shared_mutex);
    if (bytes > limit()) {
      dropped_[SizeClass(bytes).index] = true;
      return_to_system(block, bytes);
      return;
    }
    newest_ = new (block) FreeBlock{newest_, bytes};
    bytes_ += bytes;
    if (bytes_ > limit()) trim(limit());
  }

  [[nodiscard]] size_t bytes() {
    const std::lock_guard lock(shared_mutex);
    return bytes_;
  }

  void set_limit(std::optional<size_t> bytes) {
    const std::lock_guard lock(shared_mutex);
    chosen_limit_ = bytes;
    trim(limit());
    dropped_.reset();
  }

  void clear() {
    const std::lock_guard lock(shared_mutex);
    trim(0);
    dropped_.reset();
    growth_ = 0;
    most_in_use_ = 0;
  }

 private:
  static constexpr size_t least_limit = 1024 * mib;

  [[nodiscard]] size_t limit() const { return chosen_limit_.value_or(least_limit + growth_); }

  /// If a size that was dropped is wanted again, the program repeats a step that does not fit, and
  /// the cache grows. But stale blocks make way, so all memory stays within `least_limit` of the
  /// most that was ever in use.
  void adapt_to_miss(size_t bytes) {
    const size_t mapped = mapped_bytes;
    const size_t in_use = mapped - std::min(mapped, bytes_) + bytes;
    most_in_use_ = std::max(most_in_use_, in_use);
    if (dropped_[SizeClass(bytes).index]) {
      growth_ = std::max(growth_, std::min(growth_ + bytes, in_use));
    }
    if (const size_t room = least_limit + most_in_use_ - in_use; bytes_ > room) trim(room);
  }

  void trim(size_t limit) {
    bytes_ = 0;
    FreeBlock** link = &newest_;
    for (; *link != nullptr && bytes_ + (*link)->bytes <= limit; link = &(*link)->next) {
      bytes_ += (*link)->bytes;
    }
    for (const FreeBlock* block = *link; block != nullptr; block = block->next) {
      dropped_[SizeClass(block->bytes).index] = true;
    }
    return_to_system(std::exchange(*link, nullptr));
  }

  FreeBlock* newest_ = nullptr;
  size_t bytes_ = 0;
  std::optional<size_t> chosen_limit_;
  size_t growth_ = 0;
  size_t most_in_use_ = 0;
  std::bitset<SizeClass(SIZE_MAX).index + 1> dropped_;
};

/// It has no destructor, since static tensors may be freed at any time.
constinit SharedCache shared_cache;

/// For a block that the thread does not keep.
void pass_on(void* block, size_t bytes) {
  if (caching && bytes > ThreadCache::largest_block) {
    shared_cache.put(block, bytes);
  } else {
    return_to_system(block, bytes);
  }
}

/// Drops older blocks, largest first, so that what the thread now uses ends up in its cache.
bool make_room(ThreadCache& cache, size_t bytes) {
  const size_t limit = ThreadCache::limit.load(std::memory_order_relaxed);
  // What is over a limit that was lowered still has to go.
  const size_t wanted = bytes <= limit ? bytes : 0;
  while (cache.bytes + wanted > limit) {
    const auto list = std::find_if(cache.older.rbegin(), cache.older.rend(), std::identity());
    if (list == cache.older.rend()) {
      std::swap(cache.older, cache.recent);
    } else {
      const SizeClass size((*list)->bytes);
      pass_on(cache.pop(*list, size), size.bytes);
    }
  }
  return bytes <= limit;
}

size_t largest_kept_block() {
  const bool is_alone = thread_state.thread_limit == 1 || thread_state.in_parallel_loop;
  return is_alone ? ThreadCache::largest_block_alone : ThreadCache::largest_block;
}

void* take_from_caches(SizeClass size) {
  ThreadCache* const cache = thread_state.cache;
  if (cache != nullptr && size.bytes <= largest_kept_block()) {
    for (FreeBlock** list : {&cache->recent[size.index], &cache->older[size.index]}) {
      if (*list != nullptr) return cache->pop(*list, size);
    }
  }
  return size.bytes > ThreadCache::largest_block ? shared_cache.take(size.bytes) : nullptr;
}

void clear_thread_cache() {
  if (thread_state.cache == nullptr) return;
  const ThreadCache cached = std::exchange(*thread_state.cache, {});
  for (FreeBlock* list : cached.recent) return_to_system(list);
  for (FreeBlock* list : cached.older) return_to_system(list);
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
  return shared_cache.bytes() + (thread_state.cache != nullptr ? thread_state.cache->bytes : 0);
}

void limit_block_caches(std::optional<size_t> bytes) {
  shared_cache.set_limit(bytes);
  const size_t most = bytes.value_or(SIZE_MAX);
  ThreadCache::limit = std::min(most, ThreadCache::most_bytes);
  if (cached_block_bytes() > most) clear_thread_cache();
}

void clear_block_caches() {
  shared_cache.clear();
  clear_thread_cache();
}

void* allocate_beyond_thread_cache(size_t bytes) {
  if (caching) {
    if (thread_state.cache == nullptr && !thread_state.exiting) start_thread_cache();
    const SizeClass size(bytes);
    if (void* block = take_from_caches(size)) return block;
    bytes = size.bytes;
  }
  if (void* block = take_from_system(bytes)) return block;

  clear_block_caches();
  if (void* block = take_from_system(bytes)) return block;
  fail<OutOfMemory>("out of memory on cpu: the system refused {:.1f} MiB; use smaller tensors",
                    static_cast<double>(bytes) / mib);
}

void free_beyond_thread_cache(void* block, size_t bytes) noexcept {
  const SizeClass size(bytes);
  ThreadCache* const cache = thread_state.cache;
  if (cache != nullptr && size.bytes <= largest_kept_block() && make_room(*cache, size.bytes)) {
    cache->push(block, size);
  } else {
    pass_on(block, size.bytes);
  }
}

}  // namespace weft
