#pragma once

#include <algorithm>
#include <cstdint>

#include "backends/cpu/gemm/planning.h"
#include "core/blocks.h"

namespace weft::cpu {

/// Where one task's block of C is summed: in C, or apart from it until the last pass is done.
/// Reading along a row of C, the hardware fetches on into the next block. If another thread is
/// summing that one, they take the lines from each other at every pass.
template <class T>
class BlockSums {
 public:
  struct Block {
    T* data;
    int64_t rows;
    int64_t columns;
    int64_t row_step;
  };

  BlockSums(Block c, bool is_apart, bool accumulates)
      : c_(c), space_(is_apart ? c.rows * padded(c.columns) : 0), sums_(c) {
    if (!is_apart) return;
    sums_ = {space_.data(), c.rows, c.columns, padded(c.columns)};
    if (accumulates) copy(c_, sums_);
  }

  [[nodiscard]] T* row(int64_t i) const { return sums_.data + i * sums_.row_step; }
  [[nodiscard]] int64_t row_step() const { return sums_.row_step; }

  void write_back() const {
    if (sums_.data != c_.data) copy(sums_, c_);
  }

 private:
  static int64_t padded(int64_t columns) {
    constexpr int64_t floats = sizeof(T) / 4;
    return odd_lines(columns * floats) / floats;
  }

  static void copy(Block from, Block to) {
    for (int64_t i = 0; i < from.rows; ++i)
      std::copy_n(from.data + i * from.row_step, from.columns, to.data + i * to.row_step);
  }

  Block c_;
  Scratch<T> space_;
  Block sums_;
};

}  // namespace weft::cpu
