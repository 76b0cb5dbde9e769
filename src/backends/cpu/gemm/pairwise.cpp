// Kernels that pair each row of A with each column of B as a matrix product does, but that are not
// the float product: integer products, and distances. They share one small tile, which keeps them
// out of the tuned microkernel and its many shapes.

#include "backends/cpu/gemm/pairwise.h"

#include <algorithm>
#include <cmath>

#include "backends/cpu/gemm/factor.h"
#include "backends/cpu/kernels.h"
#include "backends/cpu/simd/isa.h"
#include "core/arithmetic.h"
#include "core/dtype.h"
#include "core/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/gemm/pairwise.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/exponential.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {
namespace {

// A rule says how a pair of elements joins a running total, and what becomes of the last total.

struct Summed {
  using Combine = Sum;
  /// With two vectors to a row, eight totals: enough to hide latency, and few enough for AVX2.
  static constexpr int64_t tile_rows = 4;

  template <class V>
  WEFT_LANES_FUNCTION static V finish(V total, V /*p*/) {
    return total;
  }
  template <class V>
  WEFT_LANES_FUNCTION static V gap(V a, V b) {
    return hn::Abs((a - b).raw);
  }
};

struct Products : Summed {
  template <class V>
  WEFT_LANES_FUNCTION static V add(V total, V a, V b, V /*p*/) {
    return fma(a, b, total);
  }
};

struct Mismatches : Summed {
  template <class V>
  WEFT_LANES_FUNCTION static V add(V total, V a, V b, V /*p*/) {
    return total + where(gap(a, b) > 0, 1, gap(a, b));
  }
};

struct Manhattan : Summed {
  template <class V>
  WEFT_LANES_FUNCTION static V add(V total, V a, V b, V /*p*/) {
    return total + gap(a, b);
  }
};

struct Euclidean : Summed {
  template <class V>
  WEFT_LANES_FUNCTION static V add(V total, V a, V b, V /*p*/) {
    return fma(a - b, a - b, total);
  }
  template <class V>
  WEFT_LANES_FUNCTION static V finish(V total, V /*p*/) {
    return sqrt(total);
  }
};

struct Chebyshev : Summed {
  using Combine = Largest;

  template <class V>
  WEFT_LANES_FUNCTION static V add(V total, V a, V b, V /*p*/) {
    return maximum(total, gap(a, b));
  }
};

struct Minkowski : Summed {
  static constexpr int64_t tile_rows = 1;

  template <class V>
  WEFT_LANES_FUNCTION static V add(V total, V a, V b, V p) {
    return total + exp(log(gap(a, b)) * p);
  }
  template <class V>
  WEFT_LANES_FUNCTION static V finish(V total, V p) {
    return exp(log(total) / p);
  }
};

/// Pairs the first rows of `a` with a packed panel, and joins the results to `totals`.
template <class Rule, class T>
HWY_INLINE void add_tile(const Matrix<T>& a, int64_t rows, const T* panel, int64_t depth,
                         Lanes<T> p, T* totals) {
  using V = Lanes<T>;
  const T* starts[Rule::tile_rows];
  V sums[2 * Rule::tile_rows];
  // A tile past the last row repeats it.
  for (int64_t r = 0; r < Rule::tile_rows; ++r) starts[r] = a.from(std::min(r, rows - 1), 0).data;
  for (V& sum : sums) sum = 0;

  for (int64_t k = 0; k < depth; ++k) {
    const V left = V::load(panel + 2 * k * V::count);
    const V right = V::load(panel + (2 * k + 1) * V::count);
#pragma GCC unroll 4
    for (int64_t r = 0; r < Rule::tile_rows; ++r) {
      const V element = starts[r][k * a.column_step];
      sums[2 * r] = Rule::add(sums[2 * r], element, left, p);
      sums[2 * r + 1] = Rule::add(sums[2 * r + 1], element, right, p);
    }
  }
#pragma GCC unroll 8
  for (int64_t i = 0; i < 2 * Rule::tile_rows; ++i) {
    T* const total = totals + i * V::count;
    typename Rule::Combine()(V::load(total), sums[i]).store(total);
  }
}

/// Copies `depth` rows of `columns` elements into rows of two vectors, padded with zeros.
template <class T>
HWY_NOINLINE void pack_panel(const Matrix<T>& b, int64_t depth, int64_t columns,
                             T* HWY_RESTRICT panel) {
  constexpr int64_t width = 2 * Lanes<T>::count;
  if (columns == width && b.column_step == 1) {
    for (int64_t k = 0; k < depth; ++k)
      std::memcpy(panel + k * width, b.from(k, 0).data, sizeof(T) * width);
    return;
  }
  if (columns < width) std::fill_n(panel, depth * width, T{0});
  for (int64_t j = 0; j < columns; ++j) {
    for (int64_t k = 0; k < depth; ++k) panel[k * width + j] = *b.from(k, j).data;
  }
}

template <class T>
HWY_NOINLINE void store_totals(const T* totals, const Patch<T>& patch, int64_t first_column,
                               int64_t columns) {
  constexpr int64_t width = 2 * Lanes<T>::count;
  for (int64_t i = 0; i < patch.rows; ++i) {
    T* const row = patch.c + i * patch.row_step + first_column * patch.column_step;
    if (columns == width && patch.column_step == 1) {
      std::memcpy(row, totals + i * width, sizeof(T) * width);
    } else {
      for (int64_t j = 0; j < columns; ++j) row[j * patch.column_step] = totals[i * width + j];
    }
  }
}

template <class Rule, class T>
HWY_NOINLINE void pair_by(const Patch<T>& patch) {
  using V = Lanes<T>;
  constexpr int64_t width = 2 * V::count;
  // A panel of this depth stays in L1 while the rows pass over it.
  constexpr int64_t panel_depth = 128;
  HWY_ALIGN T panel[panel_depth * width];
  HWY_ALIGN T totals[Patch<T>::most_rows * width];

  for (int64_t column = 0; column < patch.columns; column += width) {
    const int64_t columns = std::min(width, patch.columns - column);
    std::fill_n(totals, round_up(patch.rows, Rule::tile_rows) * width, T{0});
    for (int64_t k = 0; k < patch.depth; k += panel_depth) {
      const int64_t depth = std::min(panel_depth, patch.depth - k);
      pack_panel(patch.b.from(k, column), depth, columns, panel);
      for (int64_t row = 0; row < patch.rows; row += Rule::tile_rows) {
        add_tile<Rule, T>(patch.a.from(row, k), patch.rows - row, panel, depth, patch.p,
                          totals + row * width);
      }
    }
    for (int64_t i = 0; i < patch.rows * width; i += V::count) {
      Rule::finish(V::load(totals + i), V(patch.p)).store(totals + i);
    }
    store_totals(totals, patch, column, columns);
  }
}

}  // namespace

template <class T>
void pair_patch(const Patch<T>& patch) {
  if constexpr (std::is_integral_v<T>) {
    pair_by<Products>(patch);
  } else if (patch.p == 2) {
    pair_by<Euclidean>(patch);
  } else if (patch.p == 1) {
    pair_by<Manhattan>(patch);
  } else if (patch.p == 0) {
    pair_by<Mismatches>(patch);
  } else if (std::isinf(patch.p)) {
    pair_by<Chebyshev>(patch);
  } else {
    pair_by<Minkowski>(patch);
  }
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu {
namespace {

/// Fills the contiguous `y` with products if `T` is an integer, and otherwise with distances.
template <class T>
void pair_all(Views in, bool transpose_a, bool transpose_b, T p, const View& y) {
  const int64_t depth = in[0].shape[in[0].rank() - (transpose_a ? 2 : 1)];
  if (depth == 0) {
    fill(y, 0);
    return;
  }
  // Columns go in the lanes, so a result with too few is computed as its transpose.
  const int64_t y_rows = y.shape[y.rank() - 2];
  const int64_t y_columns = y.shape.back();
  const bool flipped = y_columns < 8 && y_rows > y_columns;
  const Factor<T> a(in[flipped ? 1 : 0], flipped ? !transpose_b : transpose_a, y.shape);
  const Factor<T> b(in[flipped ? 0 : 1], flipped ? !transpose_a : transpose_b, y.shape);
  const int64_t rows = flipped ? y_columns : y_rows;
  const int64_t columns = flipped ? y_rows : y_columns;
  const int64_t row_step = flipped ? 1 : y_columns;
  const int64_t column_step = flipped ? y_columns : 1;

  const int64_t height = std::min(rows, even_part(rows, Patch<T>::most_rows, 4));
  const int64_t width = std::min(columns, Patch<T>::most_columns);
  const int64_t down = ceil_div(rows, height);
  const int64_t across = ceil_div(columns, width);
  const int64_t patches = y.numel() / (rows * columns) * down * across;
  const auto pair = WEFT_FOR_ACTIVE_ISA(pair_patch<T>);
  parallel_for(
      patches, grain_for(height * width * depth / 4 + 128), [&](int64_t begin, int64_t end) {
        for (int64_t i = begin; i < end; ++i) {
          const int64_t matrix = i / across / down;
          const int64_t row = i / across % down * height;
          const int64_t column = i % across * width;
          T* const c = y.as<T>() + matrix * rows * columns + row * row_step + column * column_step;
          pair({std::min(height, rows - row), std::min(width, columns - column), depth,
                a[matrix].from(row, 0), b[matrix].from(0, column), c, row_step, column_step, p});
        }
      });
}

}  // namespace

void multiply_integers(const kernel::Matmul& op, Views in, const View& y) {
  if (y.dtype == int64) {
    pair_all<int64_t>(in, op.transpose_a, op.transpose_b, 0, y);
  } else {
    pair_all<int32_t>(in, op.transpose_a, op.transpose_b, 0, y);
  }
}

void run(const kernel::Distances& op, Views in, Views out) {
  visit_float_dtype(out[0].dtype,
                    [&]<class T>() { pair_all<T>(in, false, true, static_cast<T>(op.p), out[0]); });
}

}  // namespace weft::cpu
#endif
