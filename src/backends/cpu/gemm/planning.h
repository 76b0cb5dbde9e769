#pragma once

#include <algorithm>
#include <cstdint>

#include "core/arithmetic.h"
#include "core/blocks.h"

// What every caller of the microkernel needs to lay out its work.
namespace weft::cpu {

/// Rows per call of the microkernel: a multiple of the tall tiles' heights and of a cache line.
inline constexpr int64_t strip_rows = 96;

/// Neighbouring rows or columns.
struct Range {
  int64_t first;
  int64_t count;

  [[nodiscard]] int64_t end() const { return first + count; }
};

/// {0, step, 2 * step, ...}
[[nodiscard]] inline Vector<int64_t> spaced_offsets(int64_t count, int64_t step) {
  Vector<int64_t> offsets(static_cast<size_t>(count));
  for (int64_t i = 0; i < count; ++i) offsets[i] = i * step;
  return offsets;
}

/// An odd number of cache lines, so that addresses this far apart visit every set of L1.
[[nodiscard]] constexpr int64_t odd_lines(int64_t floats) {
  return (ceil_div(floats, 16) | 1) * 16;
}

/// For `Target::is_far`, of a result of this many elements.
template <class T>
[[nodiscard]] constexpr bool outgrows_l2(int64_t count) {
  return count * int64_t{sizeof(T)} > int64_t{2} << 20;
}

/// About how many cycles this many multiply-adds take.
template <class T = float>
[[nodiscard]] constexpr int64_t multiply_add_cycles(int64_t count) {
  return count / (64 / int64_t{sizeof(T)});
}

/// For `results` sums of `depth` terms. To start and store one costs what 12 terms do.
template <class T>
[[nodiscard]] constexpr int64_t product_cycles(int64_t results, int64_t depth) {
  return multiply_add_cycles<T>(results * (depth + 12));
}

/// How many columns a product is charged for. A tile costs the same for any that fit in a line.
template <class T>
[[nodiscard]] constexpr int64_t tiled_columns(int64_t columns) {
  return std::max(columns, 64 / int64_t{sizeof(T)});
}

}  // namespace weft::cpu
