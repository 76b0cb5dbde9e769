#pragma once

#include <cstdint>

namespace weft::cpu {

/// The values are the hints that the compiler takes.
enum class Into : uint8_t { l2 = 2, l1 = 3 };

/// Asks for a cache line. The address need not be valid.
template <Into Cache = Into::l2>
[[gnu::always_inline]] inline void prefetch(uintptr_t address) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): no pointer may be formed past the end.
  __builtin_prefetch(reinterpret_cast<const void*>(address), 0, static_cast<int>(Cache));
}

/// Asks for the cache line of `data[index]`, which may be past the end.
template <Into Cache = Into::l2, class T>
[[gnu::always_inline]] inline void prefetch(const T* data, int64_t index) {
  prefetch<Cache>(reinterpret_cast<uintptr_t>(data) + index * sizeof(T));
}

}  // namespace weft::cpu
