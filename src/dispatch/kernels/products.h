#pragma once

namespace weft::kernel {

/// a [..., M, K], b [..., K, N], [c] -> y = alpha * a b + beta * c, contiguous. The batch
/// dimensions and `c` broadcast. A transposed operand comes with its last two dimensions swapped.
struct Matmul {
  bool transpose_a = false;
  bool transpose_b = false;
  double alpha = 1;
  double beta = 1;
};

}  // namespace weft::kernel

#define WEFT_PRODUCTS_KERNELS(X) X(Matmul)
