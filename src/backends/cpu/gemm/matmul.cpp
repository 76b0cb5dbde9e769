// The matmul kernel, as calls to `gemm`: batches, broadcasting, the addend and the half types.

#include <algorithm>

#include "backends/cpu/copy.h"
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

/// Whether the processor can take this product in pairs, and it is large enough to gain by that.
bool goes_in_pairs(const kernel::Matmul& op, Views in, const View& y) {
  const int64_t depth = in[0].shape[in[0].rank() - (op.transpose_a ? 2 : 1)];
  return y.dtype == bfloat16 && depth >= 32 && depth % 2 == 0 && y.shape.back() >= 32 &&
         Microkernel<float>::active().multiply_pairs != nullptr;
}

/// A batch of products so small that to plan each would take as long as to compute it.
template <class T>
void multiply_small(const Factor<T>& a, const Factor<T>& b, typename PackedFactor<T>::Sizes sizes,
                    int64_t batch, T* y) {
  const auto [rows, columns, depth] = sizes;
  const int64_t cycles = multiply_add_cycles(rows * columns * (depth + 8)) + 4 * depth + 128;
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
  const int64_t depth = in[0].shape[in[0].rank() - (op.transpose_a ? 2 : 1)];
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
  // Matrices that lie end to end and share B are one tall matrix.
  const int64_t batch = y.numel() / (rows * columns);
  const int64_t stacked = b.advances_by(0) && a.advances_by(rows * a[0].row_step) ? batch : 1;
  const bool is_small =
      rows <= 32 && columns > 1 && columns <= 128 && rows * columns <= 1024 && depth <= 256;
  if (is_small && stacked < batch && in_one_pass && c == nullptr && !in_pairs &&
      !goes_by_dots(rows, a[0], b[0])) {
    return multiply_small<T>(a, b, {rows, columns, depth}, batch, y.as<T>());
  }
  Packings* const packings = in[1].dtype == y.dtype && b.advances_by(0) ? in[1].packings : nullptr;
  const auto multiply_range = [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      gemm<T>({stacked * rows, columns, depth, a[i], b[i], y.as<T>() + i * rows * columns,
               !in_one_pass, static_cast<T>(op.alpha),
               in_one_pass && c != nullptr ? c->as<T>() : nullptr, packings, in_pairs});
    }
  };

  // Threads share out whole products, unless those are too few and large to share evenly.
  const int64_t products = batch / stacked;
  const int64_t cycles = multiply_add_cycles(rows * columns * depth) + 256;
  if (products < 4 * int64_t{get_num_threads()} && cycles > 16 * grain_for(1)) {
    multiply_range(0, products);
  } else {
    parallel_for(products, grain_for(cycles), multiply_range);
  }
}

}  // namespace

void run(const kernel::Matmul& op, Views in, Views out) {
  const StagedOutput y(out[0], {out[0].shape, out[0].strides, compute_dtype(out[0].dtype)});
  if (is_integer(out[0].dtype)) {
    multiply_integers(op, in, y.view());
  } else if (goes_in_pairs(op, in, out[0])) {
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
