// The matmul kernel: its addend, its empty sums and its integers.

#include "backends/cuda/copy.h"
#include "backends/cuda/kernels.h"
#include "backends/cuda/matmul/multiply.h"
#include "core/dtype.h"
#include "dispatch/formula.h"

namespace weft::cuda {
namespace {

/// Whether `c` is one contiguous row for all rows of the product.
bool is_bias(const View& c, const View& y) {
  return c.rank() == 1 && c.shape[0] == y.shape.back() && c.is_contiguous();
}

void scale(Gpu& gpu, const View& c, double factor, const View& y) {
  const View number{{{}, {}, float64}, reinterpret_cast<std::byte*>(&factor), Device::cpu()};
  const std::array inputs{&c, &number};
  const std::array outputs{&y};
  run(gpu, kernel::Elementwise{Formula::mul, compute_dtype(y.dtype), 0, 0}, {inputs}, {outputs});
}

}  // namespace

void run(Gpu& gpu, const kernel::Matmul& op, Views in, Views out) {
  MatrixProduct product{op.transpose_a ? transposed(in[0]) : in[0],
                        op.transpose_b ? transposed(in[1]) : in[1], out[0], op.alpha};
  const View& y = out[0];
  const View* const c = op.beta == 0 ? nullptr : in.optional(2);
  if (product.a.shape.back() == 0 || op.alpha == 0) {
    return c != nullptr ? scale(gpu, *c, op.beta, y) : fill(gpu, y, 0);
  }
  if (is_integer(y.dtype)) return multiply_integers(gpu, product.a, product.b, y);

  if (c != nullptr && op.beta == 1 && is_bias(*c, y)) {
    product.bias = c->data;
  } else if (c != nullptr) {
    copy(gpu, *c, y);
    product.beta = op.beta;
  }
  multiply(gpu, product);
}

}  // namespace weft::cuda
