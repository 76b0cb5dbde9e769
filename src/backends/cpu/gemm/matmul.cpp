// The matmul kernel, as single products: batches, broadcasting, the addend and the half types.

#include <algorithm>

#include "backends/cpu/copy.h"
#include "backends/cpu/gemm/amx/product.h"
#include "backends/cpu/gemm/dots.h"
#include "backends/cpu/gemm/factor.h"
#include "backends/cpu/gemm/gemm.h"
#include "backends/cpu/gemm/packed.h"
#include "backends/cpu/gemm/pairs.h"
#include "backends/cpu/gemm/pairwise.h"
#include "backends/cpu/kernels.h"
#include "core/dtype.h"
#include "core/parallel.h"
#include "weft/core/threads.h"

namespace weft::cpu {
namespace {

/// Whether the kernels can take `c` as it is: one contiguous row for all rows of the product.
bool is_bias(const View& c, const View& y) {
  return c.dtype == y.dtype && c.rank() == 1 && c.shape[0] == y.shape.back() && c.shape[0] > 1 &&
         c.is_contiguous();
}

int64_t depth_of(const kernel::Matmul& op, Views in) {
  return in[0].shape[in[0].rank() - (op.transpose_a ? 2 : 1)];
}

/// Whether the product is large enough to gain by bfloat16 instructions, instead of widening.
bool stays_narrow(const kernel::Matmul& op, Views in, const View& y) {
  return y.dtype == bfloat16 && op.alpha != 0 && depth_of(op, in) >= 32 && y.shape.back() >= 32;
}

/// Whether the matrices of A lie end to end and share B. One alone does.
template <class T>
bool is_one_tall_matrix(const Factor<T>& a, const Factor<T>& b, int64_t rows) {
  return b.advances_by(0) && a.advances_by(rows * a[0].row_step);
}

/// Calls `multiply_one(index, rows)` for each product of the batch, each about `cycles` long.
template <class T>
void for_each_product(const Factor<T>& a, const Factor<T>& b, const View& y, int64_t cycles,
                      const auto& multiply_one) {
  const int64_t rows = y.shape[y.rank() - 2];
  const int64_t batch = y.numel() / (rows * y.shape.back());
  if (is_one_tall_matrix(a, b, rows)) return multiply_one(0, batch * rows);

  const auto multiply_range = [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) multiply_one(i, rows);
  };
  // Threads share out whole products, unless those are too few and large to share evenly.
  if (batch < 4 * int64_t{get_num_threads()} && cycles > 16 * grain_for(1)) {
    multiply_range(0, batch);
  } else {
    parallel_for(batch, grain_for(cycles), multiply_range);
  }
}

/// A batch of products so small that to plan each would take as long as to compute it.
template <class T>
void multiply_small(const Factor<T>& a, const Factor<T>& b, typename PackedFactor<T>::Sizes sizes,
                    int64_t batch, T* y) {
  const auto [rows, columns, depth] = sizes;
  const int64_t cycles =
      product_cycles<T>(rows * tiled_columns<T>(columns), depth) + 4 * depth + 128;
  parallel_for(batch, grain_for(cycles), [&](int64_t begin, int64_t end) {
    PackedFactor<T> factor(sizes.depth, sizes.columns);
    for (int64_t i = begin; i < end; ++i) {
      factor.borrow(b[i], sizes.depth);
      factor.multiply(a[i], sizes, y + i * sizes.rows * sizes.columns, sizes.columns);
    }
  });
}

template <class T>
void multiply(const kernel::Matmul& op, Views in, const View& y, bool in_pairs = false) {
  const int64_t rows = y.shape[y.rank() - 2];
  const int64_t columns = y.shape.back();
  const int64_t depth = depth_of(op, in);
  const View* const c = op.beta == 0 ? nullptr : in.optional(2);
  const bool has_product = depth > 0 && op.alpha != 0;
  const bool in_one_pass =
      has_product && op.alpha == 1 && (c == nullptr || (op.beta == 1 && is_bias(*c, y)));

  if (!in_one_pass) {
    c == nullptr ? fill(y, 0) : copy(*c, y);
    if (c != nullptr && op.beta != 1) {
      for (T& value : std::span(y.as<T>(), y.numel())) value *= static_cast<T>(op.beta);
    }
  }
  if (!has_product) return;

  const Factor<T> a(in[0], op.transpose_a, y.shape);
  const Factor<T> b(in[1], op.transpose_b, y.shape);
  const bool is_small =
      rows <= 32 && columns > 1 && columns <= 128 && rows * columns <= 1024 && depth <= 256;
  if (is_small && !is_one_tall_matrix(a, b, rows) && in_one_pass && c == nullptr && !in_pairs &&
      !goes_by_dots(rows, depth, a[0], b[0])) {
    return multiply_small<T>(a, b, {rows, columns, depth}, y.numel() / (rows * columns), y.as<T>());
  }
  Packings* const packings = in[1].dtype == y.dtype && b.advances_by(0) ? in[1].packings : nullptr;
  const int64_t cycles = product_cycles<T>(rows * tiled_columns<T>(columns), depth) + 256;
  for_each_product(a, b, y, cycles, [&](int64_t i, int64_t height) {
    gemm<T>({height, columns, depth, a[i], b[i], y.as<T>() + i * rows * columns, !in_one_pass,
             static_cast<T>(op.alpha), in_one_pass && c != nullptr ? c->as<T>() : nullptr, packings,
             in_pairs});
  });
}

/// The factor's own layout if it has a step of 1 along or across its rows, or else a contiguous
/// one.
Layout with_a_unit_step(const View& factor) {
  const bool has_one = factor.strides[-1] == 1 || factor.strides[-2] == 1;
  return has_one ? Layout(factor) : contiguous_layout(factor.shape, factor.dtype);
}

void multiply_on_amx(const amx::Loops& loops, const kernel::Matmul& op, Views in, const View& y) {
  const int64_t rows = y.shape[y.rank() - 2];
  const int64_t columns = y.shape.back();
  const int64_t depth = depth_of(op, in);
  const View* const c = op.beta == 0 ? nullptr : in.optional(2);
  const bool has_bias = c != nullptr && is_bias(*c, y);
  if (c != nullptr && !has_bias) copy(*c, y);

  const StagedInput left(in[0], with_a_unit_step(in[0]));
  const StagedInput right(in[1], with_a_unit_step(in[1]));
  const Factor<BFloat16> a(left.view(), op.transpose_a, y.shape);
  const Factor<BFloat16> b(right.view(), op.transpose_b, y.shape);
  const bool is_copy = right.view().data != in[1].data;
  Packings* const packings = !is_copy && b.advances_by(0) ? in[1].packings : nullptr;
  for_each_product(a, b, y, amx::cycles_of(rows, columns, depth), [&](int64_t i, int64_t height) {
    BFloat16* const to = y.as<BFloat16>() + i * rows * columns;
    amx::Result result{to, columns, static_cast<float>(op.alpha), static_cast<float>(op.beta), {}};
    if (c != nullptr)
      result.addend = {has_bias ? c->as<BFloat16>() : to, has_bias ? 0 : columns, 1};
    amx::multiply(loops, {height, columns, depth, a[i], b[i], result, packings});
  });
}

}  // namespace

void run(const kernel::Matmul& op, Views in, Views out) {
  const bool is_narrow = stays_narrow(op, in, out[0]);
  if (const amx::Loops* const loops = is_narrow ? amx::Loops::find() : nullptr) {
    return multiply_on_amx(*loops, op, in, out[0]);
  }
  const StagedOutput y(out[0], {out[0].shape, out[0].strides, compute_dtype(out[0].dtype)});
  if (is_integer(out[0].dtype)) {
    multiply_integers(op, in, y.view());
  } else if (is_narrow && depth_of(op, in) % 2 == 0 &&
             Microkernel<float>::active().multiply_pairs != nullptr) {
    const Pairs a(in[0], op.transpose_a);
    const Pairs b(in[1], !op.transpose_b);
    const std::array views{&a.view(), &b.view(), in.optional(2)};
    multiply<float>({false, true, op.alpha, op.beta}, Views(views), y.view(), true);
  } else {
    visit_float_dtype(out[0].dtype, [&]<class T>() { multiply<T>(op, in, y.view()); });
  }
  y.write_back();
}

}  // namespace weft::cpu
