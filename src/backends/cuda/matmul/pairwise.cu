// Kernels that pair each row of one matrix with each row of another, and that cuBLASLt lacks:
// integer products, and distances.

#include <cmath>

#include "backends/cuda/device/elements.h"
#include "backends/cuda/device/offsets.h"
#include "backends/cuda/device/reduce.h"
#include "backends/cuda/kernels.h"
#include "backends/cuda/launch.h"
#include "backends/cuda/matmul/multiply.h"
#include "core/dtype.h"

namespace weft::cuda {
namespace {

// A rule says what a pair of elements adds to a total, and what becomes of the last total.

struct Summed {
  using Combine = Sum;
  template <class T>
  __device__ T finish(T total) const {
    return total;
  }
};

struct Products : Summed {
  template <class T>
  __device__ T term(T a, T b) const {
    return Product()(a, b);
  }
};

struct Manhattan : Summed {
  template <class T>
  __device__ T term(T a, T b) const {
    return fabs(a - b);
  }
};

struct Chebyshev : Manhattan {
  using Combine = Largest;
};

struct Mismatches : Summed {
  template <class T>
  __device__ T term(T a, T b) const {
    const T gap = fabs(a - b);
    return gap > 0 ? 1 : gap;
  }
};

struct Euclidean : Summed {
  template <class T>
  __device__ T term(T a, T b) const {
    return (a - b) * (a - b);
  }
  template <class T>
  __device__ T finish(T total) const {
    return sqrt(total);
  }
};

/// One copy of a long function, instead of one for each total that a thread keeps.
template <class T>
__device__ __attribute__((noinline)) T power(T base, T exponent) {
  return pow(base, exponent);
}

struct Minkowski : Summed {
  double p;

  template <class T>
  __device__ T term(T a, T b) const {
    return power<T>(fabs(a - b), static_cast<T>(p));
  }
  template <class T>
  __device__ T finish(T total) const {
    return power(total, static_cast<T>(1 / p));
  }
};

// A block is a square of threads, and each has a square of results whose rows and columns lie a
// block's side apart. So a thread reads 8 values from shared memory for 16 terms.
constexpr int threads_a_side = 16;
constexpr int results_a_side = 4;
constexpr int tile_rows = threads_a_side * results_a_side;
constexpr int tile_depth = 32;
/// The spare element spreads a row of the matrix over all of the banks.
constexpr int tile_pitch = tile_rows + 1;
static_assert(threads_a_side * threads_a_side == block_threads);

template <class T>
struct Side {
  Side(const View& view)
      : elements(view),
        rows(view.shape[-2]),
        row_step(view.strides[-2]),
        depth_step(view.strides[-1]),
        tiles(ceil_div(rows, tile_rows)) {}

  /// Copies `depth` elements of the rows from `first_row` on, and zeros for rows past the last.
  __device__ void load(int64_t start, int64_t first_row, int depth, T* tile) const {
    const bool along_depth = depth_step <= row_step;
    for (const int i : each_in_block(tile_rows * tile_depth)) {
      const int row = along_depth ? i / tile_depth : i % tile_rows;
      const int k = along_depth ? i % tile_depth : i / tile_rows;
      if (k >= depth) continue;
      const int64_t at = start + (first_row + row) * row_step + k * depth_step;
      tile[k * tile_pitch + row] = first_row + row < rows ? elements.load(at) : T{0};
    }
  }

  Elements<T> elements;
  int64_t rows;
  int64_t row_step;
  int64_t depth_step;
  Divisor tiles;
};

template <class T>
using Square = std::array<T, results_a_side * results_a_side>;

/// A tile's terms are summed apart from the totals, which loses fewer digits over a long row.
template <class T, class Rule>
__device__ void add_tile(const T* a, const T* b, int depth, Rule rule, Square<T>& totals) {
  const typename Rule::Combine combine;
  Square<T> sums{};
  for (int k = 0; k < depth; ++k, a += tile_pitch, b += tile_pitch) {
#pragma unroll
    for (int i = 0; i < results_a_side * results_a_side; ++i) {
      sums[i] = combine(sums[i], rule.term(a[i / results_a_side * threads_a_side],
                                           b[i % results_a_side * threads_a_side]));
    }
  }
#pragma unroll
  for (int i = 0; i < results_a_side * results_a_side; ++i) totals[i] = combine(totals[i], sums[i]);
}

template <class T, class Rule>
__global__ void __launch_bounds__(block_threads)
    pair_tiles(const __grid_constant__ Offsets<2> matrices, const Side<T> a, const Side<T> b,
               int64_t depth, const Elements<T> y, const Rule rule) {
  WEFT_SHARED(T, a_tile, tile_depth * tile_pitch);
  WEFT_SHARED(T, b_tile, tile_depth * tile_pitch);
  const int own_row = thread_in_block() / threads_a_side;
  const int own_column = thread_in_block() % threads_a_side;

  for (const int64_t number : each_block(matrices.count() * a.tiles.value() * b.tiles.value())) {
    const auto [rest, column_tile] = b.tiles.divide(number);
    const auto [matrix, row_tile] = a.tiles.divide(rest);
    const std::array<int64_t, 2> start = matrices[matrix];
    const int64_t first_row = row_tile * tile_rows + own_row;
    const int64_t first_column = column_tile * tile_rows + own_column;

    Square<T> totals{};
    for (int64_t k = 0; k < depth; k += tile_depth) {
      const int count = at_most<tile_depth>(depth - k);
      a.load(start[0] + k * a.depth_step, row_tile * tile_rows, count, a_tile);
      b.load(start[1] + k * b.depth_step, column_tile * tile_rows, count, b_tile);
      __syncthreads();
      if (first_row < a.rows && first_column < b.rows)
        add_tile(a_tile + own_row, b_tile + own_column, count, rule, totals);
      __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < results_a_side * results_a_side; ++i) {
      const int64_t row = first_row + i / results_a_side * threads_a_side;
      const int64_t column = first_column + i % results_a_side * threads_a_side;
      if (row < a.rows && column < b.rows)
        y.store((matrix * a.rows + row) * b.rows + column, rule.finish(totals[i]));
    }
  }
}

/// a [..., P, M], b [..., R, M] -> y [..., P, R]
template <class T, class Rule>
void pair_rows(Gpu& gpu, const View& a, const View& b, const View& y, Rule rule) {
  const Offsets<2> matrices(Axes<2>(y.shape, all_dims(y.rank() - 2),
                                    {with_batch_of(y, a).strides, with_batch_of(y, b).strides}));
  const Side<T> left(a);
  const Side<T> right(b);
  launch(gpu, pair_tiles<T, Rule>,
         block_for_each(matrices.count() * left.tiles.value() * right.tiles.value()), matrices,
         left, right, a.shape.back(), y, rule);
}

}  // namespace

void multiply_integers(Gpu& gpu, const View& a, const View& b, const View& y) {
  if (y.dtype == int64) return pair_rows<int64_t>(gpu, a, transposed(b), y, Products());
  pair_rows<int32_t>(gpu, a, transposed(b), y, Products());
}

void run(Gpu& gpu, const kernel::Distances& op, Views in, Views out) {
  visit_float_dtype(out[0].dtype, [&]<class T>() {
    const auto measure = [&](auto rule) { pair_rows<T>(gpu, in[0], in[1], out[0], rule); };
    if (op.p == 0) return measure(Mismatches());
    if (op.p == 1) return measure(Manhattan());
    if (op.p == 2) return measure(Euclidean());
    if (std::isinf(op.p)) return measure(Chebyshev());
    measure(Minkowski{{}, op.p});
  });
}

}  // namespace weft::cuda
