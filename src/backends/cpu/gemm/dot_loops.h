#pragma once

#include <cstdint>

#include "backends/cpu/gemm/microkernel.h"

namespace weft::cpu {

/// Contiguous runs of a product's depth.
template <class T>
struct Runs {
  Matrix<T> rows;
  int64_t count;
};

/// `y[i * many.count + j]` = the dot product of run `i` of `few` and run `j` of `many`. Its bits
/// depend on those two runs alone.
template <class T>
void dot_products(Runs<T> few, Runs<T> many, int64_t depth, T* y);

}  // namespace weft::cpu
