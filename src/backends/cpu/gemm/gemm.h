#pragma once

#include <cstdint>

#include "backends/cpu/gemm/microkernel.h"
#include "core/arithmetic.h"
#include "core/blocks.h"
#include "core/packings.h"

namespace weft::cpu {

/// `c = a b + bias`, or `c += alpha * a b`. No size is 0.
template <class T>
struct Gemm {
  int64_t rows;
  int64_t columns;
  int64_t depth;
  Matrix<T> a;
  Matrix<T> b;
  /// Contiguous.
  T* c;
  bool accumulates = false;
  T alpha = 1;
  /// One value per column, or null.
  const T* bias = nullptr;
  /// Set if `b` is frozen.
  Packings* packings = nullptr;
  /// Whether `a`, `b` and `depth` are in pairs of bfloat16, for `Microkernel::multiply_pairs`.
  bool in_pairs = false;
};

template <class T>
void gemm(const Gemm<T>& problem);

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

/// About how many cycles this many multiply-adds take.
[[nodiscard]] constexpr int64_t multiply_add_cycles(int64_t count) { return count / 16; }

}  // namespace weft::cpu
