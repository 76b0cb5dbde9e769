#pragma once

#include <cstdint>

namespace weft::cpu {

/// Asks for the cache line of `data[index]`, which may be past the end.
template <class T>
[[gnu::always_inline]] inline void prefetch(const T* data, int64_t index) {
  const uintptr_t address = reinterpret_cast<uintptr_t>(data) + index * sizeof(T);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): no pointer may be formed past the end.
  __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2);
}

}  // namespace weft::cpu
