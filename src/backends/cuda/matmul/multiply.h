#pragma once

#include "backends/cuda/gpu.h"
#include "backends/cuda/matmul/gemm_plan.h"

namespace weft::cuda {

/// Queues a floating-point product. Its factors may have any strides, but no size is 0.
void multiply(Gpu& gpu, const MatrixProduct& product);

/// y = a b, for integers, which wrap. `y` is contiguous.
void multiply_integers(Gpu& gpu, const View& a, const View& b, const View& y);

/// With its last two dimensions swapped.
[[nodiscard]] inline View transposed(View matrices) {
  std::swap(matrices.shape[-2], matrices.shape[-1]);
  std::swap(matrices.strides[-2], matrices.strides[-1]);
  return matrices;
}

/// `count` of the entries along `dim`, from `first`.
[[nodiscard]] inline View narrowed(View view, int dim, int64_t first, int64_t count) {
  view.data += first * view.strides[dim] * element_size(view.dtype);
  view.shape[dim] = count;
  return view;
}

/// The same memory, read with other sizes and strides.
[[nodiscard]] inline View restrided(const View& view, const Shape& shape, const Strides& strides) {
  return {{shape, strides, view.dtype}, view.data, view.device};
}

/// With the batch dimensions of `result`, to which its own broadcast.
[[nodiscard]] inline View with_batch_of(const Layout& result, const View& matrices) {
  Shape shape = result.shape;
  shape[-2] = matrices.shape[-2];
  shape[-1] = matrices.shape[-1];
  return restrided(matrices, shape, broadcast_strides(matrices, shape));
}

}  // namespace weft::cuda
