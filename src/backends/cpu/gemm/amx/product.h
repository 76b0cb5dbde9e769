#pragma once

#include "backends/cpu/gemm/amx/loops.h"
#include "core/packings.h"

namespace weft::cpu::amx {

/// One product of bfloat16 matrices, summed in float32 and rounded once. No size is 0.
struct Product {
  int64_t rows;
  int64_t columns;
  int64_t depth;
  /// Each has a step of 1, one way or the other.
  Matrix<BFloat16> a;
  Matrix<BFloat16> b;
  Result result;
  /// Set if `b` is frozen.
  Packings* packings;
};

/// About how many cycles a product takes, packing included.
[[nodiscard]] int64_t cycles_of(int64_t rows, int64_t columns, int64_t depth);

void multiply(const Loops& loops, const Product& product);

}  // namespace weft::cpu::amx
