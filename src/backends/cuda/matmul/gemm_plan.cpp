#include "backends/cuda/matmul/gemm_plan.h"

#include <algorithm>
#include <array>

namespace weft::cuda {
namespace {

/// One index of a product, and how many elements a step along it moves in each tensor.
struct Index {
  int64_t size = 1;
  int64_t a = 0;
  int64_t b = 0;
  int64_t y = 0;

  [[nodiscard]] bool follows(const Index& inner) const {
    return a == inner.size * inner.a && b == inner.size * inner.b && y == inner.size * inner.y;
  }
};

struct Indices {
  Index rows;
  Index columns;
  Index depth;
  /// The batch that one call takes, and those that the host walks.
  Index batch;
  std::array<Index, max_rank> outer{};
  int outer_count = 0;
};

/// The stride of a dimension that is counted from the end, or 0 if it broadcasts.
int64_t step_of(const Layout& layout, int dim) {
  return layout.rank() < -dim || layout.shape[dim] == 1 ? 0 : layout.strides[dim];
}

/// Whether `count` runs of `length` elements are dense, and do not overlap.
bool are_dense_runs(int64_t count, int64_t pitch, int64_t length, int64_t step) {
  return (length == 1 || step == 1) && (count == 1 || pitch >= length);
}

/// Whether matrices of `a` that share one `b` are the rows of one tall matrix.
bool stacks(const Index& batch, const Indices& indices) {
  if (batch.b != 0) return false;
  if (indices.rows.size > 1 && !batch.follows(indices.rows)) return false;
  const int64_t pitch = indices.rows.size > 1 ? indices.rows.a : batch.a;
  return are_dense_runs(batch.size, pitch, indices.depth.size, indices.depth.a);
}

Indices indices_of(const MatrixProduct& product) {
  const View& a = product.a;
  const View& b = product.b;
  const View& y = product.y;
  Indices indices{.rows = {y.shape[-2], step_of(a, -2), 0, step_of(y, -2)},
                  .columns = {y.shape[-1], 0, step_of(b, -1), step_of(y, -1)},
                  .depth = {a.shape[-1], step_of(a, -1), step_of(b, -2), 0},
                  .batch = {}};

  for (int dim = -3; dim >= -y.rank(); --dim) {
    const Index index{y.shape[dim], step_of(a, dim), step_of(b, dim), step_of(y, dim)};
    if (index.size == 1) continue;
    if (stacks(index, indices)) {
      if (indices.rows.size == 1) {
        indices.rows = index;
      } else {
        indices.rows.size *= index.size;
      }
    } else if (indices.outer_count > 0 && index.follows(indices.outer[indices.outer_count - 1])) {
      indices.outer[indices.outer_count - 1].size *= index.size;
    } else {
      indices.outer[indices.outer_count++] = index;
    }
  }
  if (indices.outer_count > 0)
    std::swap(indices.batch, *std::ranges::max_element(indices.outer, {}, &Index::size));
  return indices;
}

int64_t outer_size(const Indices& indices) {
  int64_t size = 1;
  for (int i = 0; i < indices.outer_count; ++i) size *= indices.outer[i].size;
  return size;
}

/// How much of `index` one call takes.
int64_t piece_of(const Index& index, int64_t span) {
  const int64_t most =
      std::max<int64_t>(span / std::max({index.a, index.b, index.y, int64_t{1}}), 1);
  if (index.size <= most) return index.size;
  // A round number keeps the next piece aligned.
  return most > widest_alignment ? most - most % widest_alignment : most;
}

/// Where a piece of a product starts in each tensor, in elements.
struct Origin {
  int64_t a = 0;
  int64_t b = 0;
  int64_t y = 0;

  [[nodiscard]] Origin moved(const Index& index, int64_t steps) const {
    return {a + steps * index.a, b + steps * index.b, y + steps * index.y};
  }
};

struct Side {
  int64_t size;
  int64_t step;
};

/// A row-major matrix, read as the column-major one that is its transpose.
BlasMatrix blas_matrix(const std::byte* data, DType dtype, Side batch, Side rows, Side columns) {
  const bool transposed = !are_dense_runs(rows.size, rows.step, columns.size, columns.step);
  if (transposed) std::swap(rows, columns);
  const int64_t pitch = rows.size > 1 ? rows.step : 0;
  const int64_t batch_step = batch.size > 1 ? batch.step : 0;
  const uint64_t offsets = reinterpret_cast<uintptr_t>(data) | widest_alignment |
                           static_cast<uint64_t>((pitch | batch_step) * element_size(dtype));
  return {.rows = columns.size,
          .columns = rows.size,
          .leading = std::max(pitch, columns.size),
          .batch_step = batch_step,
          .alignment = static_cast<uint32_t>(offsets & -offsets),
          .dtype = dtype,
          .transposed = transposed};
}

/// BLAS sees every matrix transposed, so it is asked for `y' = b' a'`. That also makes the bias one
/// for each row, which is the only kind that cuBLASLt has.
Gemm gemm_of(const MatrixProduct& product, const Indices& indices, Origin at) {
  const auto& [rows, columns, depth, batch, outer, outer_count] = indices;
  const DType dtype = product.a.dtype;
  const std::byte* const a = product.a.data + at.a * element_size(dtype);
  const std::byte* const b = product.b.data + at.b * element_size(dtype);
  std::byte* const y = product.y.data + at.y * element_size(product.y.dtype);
  const GemmShape shape{
      .a = blas_matrix(b, dtype, {batch.size, batch.b}, {depth.size, depth.b},
                       {columns.size, columns.b}),
      .b = blas_matrix(a, dtype, {batch.size, batch.a}, {rows.size, rows.a}, {depth.size, depth.a}),
      .d = blas_matrix(y, product.y.dtype, {batch.size, batch.y}, {rows.size, rows.y},
                       {columns.size, columns.y}),
      .batch = static_cast<int32_t>(batch.size),
      .has_bias = false};
  return {shape, b, a, y, nullptr, product.alpha, product.beta};
}

/// Calls `visit(start)` for each piece of `whole`, with `part.size` set to the piece's.
template <class Visit>
void for_each_piece(const Index& whole, Index& part, int64_t piece, const Visit& visit) {
  for (int64_t start = 0; start < whole.size; start += piece) {
    part.size = std::min(piece, whole.size - start);
    visit(start);
  }
}

void cut_matrices(const MatrixProduct& product, const Indices& whole, Origin origin, int64_t span,
                  FunctionRef<void(const Gemm&)> call) {
  Indices part = whole;
  for_each_piece(whole.rows, part.rows, piece_of(whole.rows, span), [&](int64_t row) {
    for_each_piece(whole.columns, part.columns, piece_of(whole.columns, span), [&](int64_t column) {
      const Origin corner = origin.moved(whole.rows, row).moved(whole.columns, column);
      for_each_piece(whole.depth, part.depth, piece_of(whole.depth, span), [&](int64_t depth) {
        Gemm gemm = gemm_of(product, part, corner.moved(whole.depth, depth));
        if (depth > 0) {
          gemm.beta = 1;
        } else if (product.bias != nullptr) {
          gemm.bias = product.bias + column * element_size(product.y.dtype);
          gemm.shape.has_bias = true;
        }
        call(gemm);
      });
    });
  });
}

}  // namespace

bool is_blas_matrix(const Layout& factor) {
  const Shape& shape = factor.shape;
  const Strides& strides = factor.strides;
  return are_dense_runs(shape[-2], strides[-2], shape[-1], strides[-1]) ||
         are_dense_runs(shape[-1], strides[-1], shape[-2], strides[-2]);
}

int64_t batch_calls(const MatrixProduct& product) {
  return product.y.rank() <= 3 ? 1 : outer_size(indices_of(product));
}

bool splits_sums(const MatrixProduct& product, GemmLimits limits) {
  const Index depth{product.a.shape[-1], step_of(product.a, -1), step_of(product.b, -2), 0};
  return piece_of(depth, limits.span) < depth.size;
}

void for_each_gemm(const MatrixProduct& product, FunctionRef<void(const Gemm&)> call,
                   GemmLimits limits) {
  const Indices whole = indices_of(product);
  Indices part = whole;
  const int64_t batch_piece = std::min(piece_of(whole.batch, limits.span), limits.batch);
  for (int64_t i = 0, count = outer_size(whole); i < count; ++i) {
    Origin origin;
    for (int64_t d = 0, rest = i; d < whole.outer_count; rest /= whole.outer[d++].size) {
      origin = origin.moved(whole.outer[d], rest % whole.outer[d].size);
    }
    for_each_piece(whole.batch, part.batch, batch_piece, [&](int64_t first) {
      cut_matrices(product, part, origin.moved(whole.batch, first), limits.span, call);
    });
  }
}

}  // namespace weft::cuda
