#pragma once

#include <cstdint>

#include "backends/cpu/block.h"
#include "backends/cpu/gemm/planning.h"
#include "core/blocks.h"

namespace weft::cpu {

/// Where one task's block of C is summed: in C, or apart from it until the last pass is done.
/// Reading along a row of C, the hardware fetches on into the next block. If another thread is
/// summing that one, they take the lines from each other at every pass.
template <class T>
class BlockSums {
 public:
  BlockSums(const Block& c, int64_t rows, int64_t columns, bool is_apart, bool accumulates)
      : c_(c),
        rows_(rows),
        columns_(columns),
        space_(is_apart ? rows * padded(columns) : 0),
        sums_(is_apart ? Block::dense(space_.data(), c.dtype, padded(columns)) : c) {
    if (accumulates) copy_block(c_, sums_, rows_, columns_);
  }

  [[nodiscard]] T* row(int64_t i) const {
    return reinterpret_cast<T*>(sums_.data) + i * row_step();
  }
  [[nodiscard]] int64_t row_step() const { return sums_.row_step; }

  void write_back() const { copy_block(sums_, c_, rows_, columns_); }

 private:
  static int64_t padded(int64_t columns) {
    constexpr int64_t floats = sizeof(T) / 4;
    return odd_lines(columns * floats) / floats;
  }

  Block c_;
  int64_t rows_;
  int64_t columns_;
  Scratch<T> space_;
  Block sums_;
};

}  // namespace weft::cpu
