#pragma once

#include <cublasLt.h>

#include <memory>

#include "backends/cuda/matmul/gemm_plan.h"

namespace weft::cuda {

/// A handle for the current device.
[[nodiscard]] cublasLtHandle_t create_cublas_handle();

/// cuBLASLt's descriptors for one shape of product, and the algorithm that it chose for them.
class CublasPlan {
 public:
  /// Needs no card.
  CublasPlan(const GemmShape& shape, bool allow_tf32);

  /// Asks the heuristics, which time nothing. They may have no algorithm.
  void choose_algorithm(cublasLtHandle_t handle, const Gemm& example);
  [[nodiscard]] bool has_algorithm() const { return found_ > 0; }
  [[nodiscard]] size_t workspace_bytes() const { return chosen_.workspaceSize; }

  /// `workspace` is aligned to 256 bytes. Returns false, and forgets the algorithm, if it is
  /// refused after all.
  [[nodiscard]] bool run(cublasLtHandle_t handle, const Gemm& gemm, void* workspace,
                         cudaStream_t stream);

 private:
  template <class Opaque>
  using Owned = std::unique_ptr<Opaque, cublasStatus_t (*)(Opaque*)>;

  [[nodiscard]] static Owned<cublasLtMatmulDescOpaque_t> operation_of(const GemmShape& shape,
                                                                      bool allow_tf32);
  [[nodiscard]] static Owned<cublasLtMatrixLayoutOpaque_t> layout_of(const BlasMatrix& matrix,
                                                                     int32_t batch);
  [[nodiscard]] static Owned<cublasLtMatmulPreferenceOpaque_t> preference_of(
      const GemmShape& shape);

  Owned<cublasLtMatmulDescOpaque_t> operation_;
  Owned<cublasLtMatrixLayoutOpaque_t> a_;
  Owned<cublasLtMatrixLayoutOpaque_t> b_;
  Owned<cublasLtMatrixLayoutOpaque_t> d_;
  Owned<cublasLtMatmulPreferenceOpaque_t> preference_;
  cublasLtMatmulHeuristicResult_t chosen_{};
  int found_ = 0;
};

}  // namespace weft::cuda
