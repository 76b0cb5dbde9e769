#pragma once

#include <algorithm>
#include <cstring>

#include "backends/cpu/gemm/microkernel.h"
#include "backends/cpu/gemm/planning.h"
#include "backends/cpu/prefetch.h"
#include "core/blocks.h"

namespace weft::cpu {

/// A strip of a transposed left-hand factor, copied so that each tile's rows are one run of memory.
/// Where it lies, a tile would use a little of one more cache line at each step. A tile of
/// another height than `band_rows` is right too, and reads several bands.
template <class T>
class PackedStrip {
 public:
  /// More would push the panels of B out of L2.
  static constexpr int64_t most_rows = strip_rows / 2;
  static constexpr int64_t column_step = band_rows;

  explicit PackedStrip(int64_t most_depth)
      : band_step_(odd_lines(band_rows * most_depth)), space_(most_rows / band_rows * band_step_) {}

  /// The columns of `a` are contiguous.
  void pack(Matrix<T> a, int64_t rows, int64_t depth) const {
    constexpr int64_t line = 64 / sizeof(T);
    // Copies, or each store would have them read anew.
    T* const space = space_.data();
    const int64_t band_step = band_step_;
    for (int64_t k = 0; k < depth; ++k) {
      const T* from = a.from(0, k).data;
      for (int64_t i = 0; i < rows + line - 1; i += line)
        prefetch<Into::l1>(from, 16 * a.column_step + std::min(i, rows - 1));
      int64_t to = k * column_step;
      for (int64_t band = 0; band < rows / band_rows; ++band, from += band_rows, to += band_step)
        std::memcpy(space + to, from, band_rows * sizeof(T));
      for (int64_t i = 0; i < rows % band_rows; ++i) space[to + i] = from[i];
    }
  }

  [[nodiscard]] const T* data() const { return space_.data(); }
  [[nodiscard]] int64_t row_offset(int64_t row) const {
    return row / band_rows * band_step_ + row % band_rows;
  }

 private:
  int64_t band_step_;
  Scratch<T> space_;
};

}  // namespace weft::cpu
