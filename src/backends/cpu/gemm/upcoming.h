#pragma once

#include <cstdint>

#include "backends/cpu/prefetch.h"

// Tiles fetch what the next product will read, a cache line at a time between their multiply-adds.
// To ask for it all at once would hold up their own loads.
namespace weft::cpu {

/// Evenly spaced cache lines.
struct LineWalk {
  uintptr_t address;
  int64_t step;

  /// For a tile with nothing to fetch, so that its loop needs no branch.
  [[nodiscard]] static LineWalk in_place(const void* cached) {
    return {reinterpret_cast<uintptr_t>(cached), 0};
  }

  void fetch_next() {
    prefetch(address);
    address += step;
  }
};

/// The part of a matrix that is still to be fetched.
class UpcomingRows {
 public:
  UpcomingRows() = default;

  /// `rows` contiguous rows of `length` elements, `row_step` apart.
  template <class T>
  UpcomingRows(const T* data, int64_t rows, int64_t length, int64_t row_step)
      : address_(reinterpret_cast<uintptr_t>(data)) {
    constexpr int64_t size = sizeof(T);
    const bool is_one_run = rows == 1 || length == row_step;
    rows_left_ = is_one_run ? rows * length * size / line : rows;
    row_bytes_ = is_one_run ? line : static_cast<int64_t>(address_ % line) + length * size;
    row_step_ = is_one_run ? line : row_step * size;
  }

  [[nodiscard]] bool is_empty() const { return rows_left_ <= 0; }

  /// The next line of each of `count` rows, which may run past the last.
  [[nodiscard]] LineWalk take(int64_t count) {
    const LineWalk lines{address_ + column_, row_step_};
    column_ += line;
    if (column_ >= row_bytes_) {
      column_ = 0;
      address_ += count * row_step_;
      rows_left_ -= count;
    }
    return lines;
  }

 private:
  static constexpr int64_t line = 64;

  uintptr_t address_ = 0;
  int64_t rows_left_ = 0;
  int64_t row_bytes_ = 0;
  int64_t row_step_ = 0;
  int64_t column_ = 0;
};

/// Of both factors.
struct Upcoming {
  UpcomingRows a;
  UpcomingRows b;

  [[nodiscard]] LineWalk take(int64_t count) {
    if (!a.is_empty()) return a.take(count);
    return b.is_empty() ? LineWalk::in_place(this) : b.take(count);
  }
};

}  // namespace weft::cpu
