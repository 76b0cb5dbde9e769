#pragma once

#include <cstdint>
#include <span>

#include "backends/cpu/gemm/upcoming.h"

namespace weft::cpu {

inline constexpr int64_t l1_bytes = int64_t{32} * 1024;
/// The hardware fetches ahead in about this many rows of a matrix at once.
inline constexpr int64_t streamed_depth = 32;
/// The height of the usual tile.
inline constexpr int band_rows = 6;
/// The fastest tiles take this many steps along the depth at a time, and need a multiple of it.
inline constexpr int unrolled_depth = 4;

/// A strided matrix. Steps are in elements.
template <class T>
struct Matrix {
  const T* data;
  int64_t row_step;
  int64_t column_step;

  /// The part of it that starts at this row and column.
  [[nodiscard]] Matrix from(int64_t row, int64_t column) const {
    return {data + row * row_step + column * column_step, row_step, column_step};
  }
  [[nodiscard]] Matrix transposed() const { return {data, column_step, row_step}; }
};

/// The right-hand factor, cut into panels of `width` columns.
template <class T>
struct Panels {
  const T* data;
  int64_t columns;
  int64_t width;
  int64_t row_step;
  int64_t panel_step;
  /// Whether nothing may be read past the last column. Otherwise rows are read as whole vectors.
  bool is_borrowed = false;
  /// What to fetch meanwhile, or null. Only the tiles that look up no offsets do so.
  Upcoming* upcoming = nullptr;

  /// The panels of `b`, where it lies. Its rows are contiguous.
  [[nodiscard]] static Panels borrowed(Matrix<T> b, int64_t columns, int64_t width) {
    return {b.data, columns, width, b.row_step, width, true};
  }

  /// `count` columns from `first`, which starts a panel.
  [[nodiscard]] Panels slice(int64_t first, int64_t count) const {
    return {data + first / width * panel_step, count, width, row_step, panel_step, is_borrowed};
  }
};

/// The left-hand factor, read where it lies: element (i, k) is `data[rows[i] + columns[k]]`. So it
/// can be a strided matrix, the patches of an image, or the transpose of either.
template <class T>
struct Gathered {
  const T* data;
  std::span<const int64_t> rows;
  std::span<const int64_t> columns;
  /// If not 0, `columns[k]` is `k` times this. For 1 or `band_rows`, the usual tiles then look up
  /// no offsets.
  int64_t column_step = 0;
  /// Whether it is likely to be in a cache. To fetch around each tile then only costs time.
  bool is_near = false;
};

/// Where the product goes. Row `i` is contiguous from `rows[i]`.
template <class T>
struct Target {
  T* data;
  const int64_t* rows;
  /// Whether to add `alpha` times the product to what is there, in the order of the rows, which may
  /// overlap. Otherwise the product is stored, plus `bias` if that is not null.
  bool accumulates = false;
  T alpha = 1;
  const T* bias = nullptr;
  /// Whether a vector's worth after each row may be read, and written back unchanged.
  bool has_slack = false;
  /// Whether it is part of a result that is too large for L2.
  bool is_far = false;
};

/// The leaf loops under every product and convolution. An element is one chain of multiply-adds in
/// the order of `k`, whichever tile it falls in, so cutting a product up differently keeps its
/// bits.
template <class T>
struct Microkernel {
  int64_t lanes;
  /// How far along `k` one pass goes. Longer passes revisit C less; shorter ones keep A in L1.
  int64_t pass_depth;
  /// Elements of panels to sweep at a time: half of the smallest L2 cache that comes with this
  /// instruction set, which leaves the rest for the rows of A and C that pass through.
  int64_t panel_block;
  /// The panel width that wastes least on this many columns.
  int64_t (*panel_width)(int64_t columns);
  /// The same for a borrowed factor, which is read once for each tile of these rows.
  int64_t (*borrowed_width)(int64_t rows, int64_t columns);
  /// Copies `depth` by `columns` elements of `b` into `space`, which holds
  /// `depth * round_up(columns, width)`.
  Panels<T> (*pack)(Matrix<T> b, int64_t depth, int64_t columns, int64_t width, T* space);
  void (*multiply)(const Gathered<T>& a, const Panels<T>& b, const Target<T>& c);
  /// `multiply` where each element of `a` and `b` is two bfloat16s along `k`; or null.
  void (*multiply_pairs)(const Gathered<T>& a, const Panels<T>& b, const Target<T>& c) = nullptr;

  [[nodiscard]] static Microkernel active();
};

}  // namespace weft::cpu
