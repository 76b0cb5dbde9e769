#include "robustness/interposer.h"

#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <sys/mman.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <new>
#include <string_view>

#include "weft/core/export.h"

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name):
// these are the C library's names.

// `dlsym` may allocate, so it cannot be asked for these.
extern "C" {
void* __libc_malloc(size_t bytes);
void* __libc_calloc(size_t count, size_t size);
void* __libc_realloc(void* block, size_t bytes);
void* __libc_memalign(size_t alignment, size_t bytes);
void __libc_free(void* block);
}

namespace weft::test {
namespace {

constinit thread_local Calls calls;
constinit std::atomic<int64_t> held = 0;

constinit thread_local bool owns_shortage = false;
constinit std::atomic<int64_t> requests = 0;
constinit std::atomic<int64_t> first_refused = 0;
constinit std::atomic<int64_t> refusals = 0;
constinit std::atomic<bool> refused_any = false;
constinit std::atomic<bool> refused_another_thread = false;

bool refuses() {
  if (refusals == 0) return false;
  const int64_t place = requests++ - first_refused;
  if (place < 0 || place >= refusals) return false;
  refused_any = true;
  if (!owns_shortage) refused_another_thread = true;
  return true;
}

/// oneTBB maps memory for its own bookkeeping, and does not recover if that fails.
bool is_in_tbb(void* code) {
  Dl_info library{};
  return dladdr(code, &library) != 0 &&
         std::string_view(library.dli_fname).find("libtbb") != std::string_view::npos;
}

void* taken(void* block) {
  ++calls.heap;
  held += static_cast<int64_t>(malloc_usable_size(block));
  return block;
}

/// The C library's own version of `Function`.
template <auto* Function>
auto* original(const char* name) {
  static constinit std::atomic<void*> address = nullptr;
  if (address == nullptr) address = dlsym(RTLD_NEXT, name);
  return reinterpret_cast<decltype(Function)>(address.load());
}

}  // namespace

Calls calls_during(FunctionRef<void()> body) {
  calls = {};
  body();
  return calls;
}

int64_t bytes_held() { return held; }

Shortage::Shortage(int64_t first, int64_t count) {
  owns_shortage = true;
  refused_any = false;
  refused_another_thread = false;
  requests = 0;
  first_refused = first;
  refusals = count;
}

Shortage::~Shortage() {
  refusals = 0;
  owns_shortage = false;
}

bool Shortage::struck() { return refused_any; }
bool Shortage::struck_another_thread() { return refused_another_thread; }

extern "C" {

WEFT_API void* malloc(size_t bytes) noexcept { return taken(__libc_malloc(bytes)); }

WEFT_API void* calloc(size_t count, size_t size) noexcept {
  return taken(__libc_calloc(count, size));
}

WEFT_API void* realloc(void* block, size_t bytes) noexcept {
  held -= static_cast<int64_t>(malloc_usable_size(block));
  return taken(__libc_realloc(block, bytes));
}

WEFT_API void* memalign(size_t alignment, size_t bytes) noexcept {
  return taken(__libc_memalign(alignment, bytes));
}

WEFT_API void* aligned_alloc(size_t alignment, size_t bytes) noexcept {
  return memalign(alignment, bytes);
}

WEFT_API int posix_memalign(void** block, size_t alignment, size_t bytes) noexcept {
  if (refuses()) return ENOMEM;
  *block = memalign(alignment, bytes);
  return *block == nullptr ? ENOMEM : 0;
}

WEFT_API void free(void* block) noexcept {
  ++calls.heap;
  held -= static_cast<int64_t>(malloc_usable_size(block));
  __libc_free(block);
}

WEFT_API void* mmap(void* address, size_t bytes, int protection, int flags, int file,
                    off_t offset) noexcept {
  ++calls.mapping;
  if (!is_in_tbb(__builtin_return_address(0)) && refuses()) {
    errno = ENOMEM;
    return MAP_FAILED;
  }
  void* const mapping = original<&mmap>("mmap")(address, bytes, protection, flags, file, offset);
  if (mapping != MAP_FAILED) held += static_cast<int64_t>(bytes);
  return mapping;
}

WEFT_API int munmap(void* address, size_t bytes) noexcept {
  ++calls.mapping;
  held -= static_cast<int64_t>(bytes);
  return original<&munmap>("munmap")(address, bytes);
}

#define WEFT_COUNT_LOCKING(function, Lock)       \
  WEFT_API int function(Lock* lock) noexcept {   \
    ++calls.locking;                             \
    return original<&function>(#function)(lock); \
  }

WEFT_COUNT_LOCKING(pthread_mutex_lock, pthread_mutex_t)
WEFT_COUNT_LOCKING(pthread_mutex_trylock, pthread_mutex_t)
WEFT_COUNT_LOCKING(pthread_rwlock_rdlock, pthread_rwlock_t)
WEFT_COUNT_LOCKING(pthread_rwlock_tryrdlock, pthread_rwlock_t)
WEFT_COUNT_LOCKING(pthread_rwlock_wrlock, pthread_rwlock_t)
WEFT_COUNT_LOCKING(pthread_rwlock_trywrlock, pthread_rwlock_t)
WEFT_COUNT_LOCKING(pthread_spin_lock, pthread_spinlock_t)

}  // extern "C"

}  // namespace weft::test

// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)

void* operator new(size_t bytes) {
  void* const block = weft::test::refuses() ? nullptr : std::malloc(bytes);
  if (block == nullptr) throw std::bad_alloc();
  return block;
}

void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, size_t /*bytes*/) noexcept { std::free(block); }
