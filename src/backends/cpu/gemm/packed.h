#pragma once

#include <algorithm>
#include <array>

#include "backends/cpu/gemm/microkernel.h"
#include "backends/cpu/gemm/planning.h"
#include "core/arithmetic.h"
#include "core/blocks.h"

namespace weft::cpu {

/// A right-hand factor that one thread packs once and multiplies by many times.
template <class T>
class PackedFactor {
 public:
  /// It has room for `depth` by `columns` elements.
  PackedFactor(int64_t depth, int64_t columns)
      : kernel_(Microkernel<T>::active()),
        width_(kernel_.panel_width(columns)),
        columns_(columns),
        space_(depth * round_up(columns, width_)),
        steps_(std::min(depth, kernel_.pass_depth)) {}

  void pack(Matrix<T> b, int64_t depth) {
    panels_ = kernel_.pack(b, depth, columns_, width_, space_.data());
  }

  /// Uses `b` where it lies if it can, for a factor that is used too little to be worth packing.
  void borrow(Matrix<T> b, int64_t depth) {
    if (b.column_step == 1) {
      panels_ = Panels<T>::borrowed(b, columns_, width_);
    } else {
      pack(b, depth);
    }
  }

  /// A product's sizes. It may stop short of the factor's depth and columns.
  struct Sizes {
    int64_t rows;
    int64_t columns;
    int64_t depth;
  };

  /// `c = a b`, or `c += a b`. The rows of `c` are `c_step` apart.
  void multiply(Matrix<T> a, Sizes sizes, T* c, int64_t c_step, bool accumulates = false) {
    const int64_t pass = even_part(sizes.depth, kernel_.pass_depth);
    const int64_t block = std::max(width_, kernel_.panel_block / pass / width_ * width_);
    if (column_step_ != a.column_step) filled_steps_ = 0;
    column_step_ = a.column_step;
    for (; filled_steps_ < pass; ++filled_steps_)
      steps_[filled_steps_] = filled_steps_ * column_step_;
    std::array<int64_t, strip_rows> a_rows;
    std::array<int64_t, strip_rows> c_rows;
    for (int64_t i = 0; i < std::min(strip_rows, sizes.rows); ++i) {
      a_rows[i] = i * a.row_step;
      c_rows[i] = i * c_step;
    }

    for (int64_t k = 0; k < sizes.depth; k += pass) {
      const std::span<const int64_t> depth(steps_.data(), std::min(pass, sizes.depth - k));
      for (int64_t column = 0; column < sizes.columns; column += block) {
        Panels<T> b = panels_.slice(column, std::min(block, sizes.columns - column));
        b.data += k * b.row_step;
        for (int64_t row = 0; row < sizes.rows; row += strip_rows) {
          const auto rows = std::span(a_rows).first(std::min(strip_rows, sizes.rows - row));
          kernel_.multiply({a.from(row, k).data, rows, depth, column_step_}, b,
                           {c + row * c_step + column, c_rows.data(), accumulates || k > 0});
        }
      }
    }
  }

 private:
  Microkernel<T> kernel_;
  int64_t width_;
  int64_t columns_;
  Scratch<T> space_;
  /// Multiples of the last A's column step, which the next is likely to share.
  Scratch<int64_t> steps_;
  int64_t column_step_ = 0;
  int64_t filled_steps_ = 0;
  Panels<T> panels_{};
};

}  // namespace weft::cpu
