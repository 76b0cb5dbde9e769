#pragma once

#include <cstdint>

namespace weft::cpu {

/// Part of an input and of its result, in both of which the rows are `step` apart.
template <class T>
struct Columns {
  const T* x;
  T* y;
  int64_t rows;
  int64_t count;
  int64_t step;
  bool takes_log;

  [[nodiscard]] Columns part(int64_t row, int64_t column, int64_t height, int64_t width) const {
    const int64_t at = row * step + column;
    return {x + at, y + at, height, width, step, takes_log};
  }
};

/// The three passes of a softmax down columns, and what comes between the last two. Each array has
/// a value for each column, and room for whole vectors.
template <class T>
struct ColumnLoops {
  void (*find_largest)(Columns<T> columns, T* largest);
  /// Unless the log is wanted, it leaves the powers in `y`.
  void (*sum_powers)(Columns<T> columns, const T* largest, T* sums);
  /// Turns whole columns' sums into their logs, or else their reciprocals.
  void (*to_scales)(Columns<T> columns, T* sums);
  void (*scale)(Columns<T> columns, const T* largest, const T* scales);

  [[nodiscard]] static ColumnLoops active();
};

}  // namespace weft::cpu
