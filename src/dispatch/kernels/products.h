#pragma once

namespace weft::kernel {

/// a [..., M, K], b [..., K, N], [c] -> y = alpha * a b + beta * c, contiguous. The batch
/// dimensions and `c` broadcast. A transposed operand comes with its last two dimensions swapped.
/// Integers wrap, and come with no `c` and an `alpha` of 1.
struct Matmul {
  bool transpose_a = false;
  bool transpose_b = false;
  double alpha = 1;
  double beta = 1;
};

/// a [..., P, M], b [..., R, M] -> y [..., P, R], contiguous: the `p`-norm of the difference of
/// each pair of rows. All are float32 or all float64, and the batch dimensions broadcast.
struct Distances {
  double p;
};

}  // namespace weft::kernel

#define WEFT_PRODUCTS_KERNELS(X) X(Matmul) X(Distances)
