#pragma once

#include <cstdint>
#include <type_traits>

namespace weft {

/// For a `count` that is not negative and a positive `size`.
[[nodiscard]] constexpr int64_t ceil_div(int64_t count, int64_t size) {
  return count / size + (count % size != 0 ? 1 : 0);
}

[[nodiscard]] constexpr int64_t round_up(int64_t count, int64_t multiple) {
  return ceil_div(count, multiple) * multiple;
}

/// The size of the fewest near-equal parts of at most `limit` that cover `count`, so that the last
/// part is never a sliver. `limit` is a multiple of `multiple`, and so is the result.
[[nodiscard]] constexpr int64_t even_part(int64_t count, int64_t limit, int64_t multiple = 1) {
  return count <= 0 ? limit : round_up(ceil_div(count, ceil_div(count, limit)), multiple);
}

/// `a + b`, which for integers wraps where it would overflow.
template <class T>
[[nodiscard]] constexpr T wrapping_add(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(static_cast<uint64_t>(a) + static_cast<uint64_t>(b));
  } else {
    return a + b;
  }
}

}  // namespace weft
