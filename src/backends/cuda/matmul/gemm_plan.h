#pragma once

// Turns a product of strided views into column-major BLAS calls. cuBLASLt's descriptors check
// almost nothing, so all that they are told is worked out here, where no card is needed.

#include <compare>
#include <cstdint>

#include "core/function_ref.h"
#include "core/layout.h"

namespace weft::cuda {

/// y [..., M, N] = alpha * a [..., M, K] b [..., K, N] + beta * y + bias [N]. The batch dimensions
/// broadcast to those of `y`, whose rows are dense. `y` may be float32 for half factors.
struct MatrixProduct {
  View a;
  View b;
  View y;
  double alpha = 1;
  double beta = 0;
  /// Dense, and of the dtype of `y`. With one, `beta` is 0.
  const std::byte* bias = nullptr;
  /// Whatever the user allows.
  bool forbids_tf32 = false;
};

/// No kernel asks for more, and a larger claim would let an address choose the order of a sum.
inline constexpr uint32_t widest_alignment = 16;

/// A batch of column-major matrices, as they are stored.
struct BlasMatrix {
  int64_t rows;
  int64_t columns;
  int64_t leading;
  int64_t batch_step;
  /// In bytes, of the start of every column.
  uint32_t alignment;
  DType dtype;
  bool transposed;

  friend auto operator<=>(const BlasMatrix&, const BlasMatrix&) = default;
};

/// All that the choice of an algorithm depends on, for `d = op(a) op(b)`.
struct GemmShape {
  BlasMatrix a;
  BlasMatrix b;
  BlasMatrix d;
  int32_t batch;
  bool has_bias;

  friend auto operator<=>(const GemmShape&, const GemmShape&) = default;
};

/// One call: `d = alpha * op(a) op(b) + beta * d + bias`, with a bias for each row of `d`.
struct Gemm {
  GemmShape shape;
  const std::byte* a;
  const std::byte* b;
  std::byte* d;
  const std::byte* bias;
  double alpha;
  double beta;
};

struct GemmLimits {
  /// Elements from the start of an operand to its end. Some kernels index with 32 bits.
  int64_t span = INT32_MAX;
  /// Many kernels put the batch on a grid dimension that stops at 65535.
  int64_t batch = 32768;
};

/// Whether BLAS can read the last two dimensions where they lie.
[[nodiscard]] bool is_blas_matrix(const Layout& factor);

/// How many calls the batch takes because its dimensions cannot be walked with one stride.
[[nodiscard]] int64_t batch_calls(const MatrixProduct& product);

/// Whether a sum is too long for one call, and so passes through `y` on the way.
[[nodiscard]] bool splits_sums(const MatrixProduct& product, GemmLimits limits = {});

/// The calls that make up `product`, in order. Its factors are BLAS matrices, and no size is 0.
void for_each_gemm(const MatrixProduct& product, FunctionRef<void(const Gemm&)> call,
                   GemmLimits limits = {});

}  // namespace weft::cuda
