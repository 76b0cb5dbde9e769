#include "backends/cuda/matmul/cublas_plan.h"

#include "core/dtype.h"
#include "core/fail.h"
#include "core/shared_library.h"

namespace weft::cuda {
namespace {

/// What NVIDIA recommends for Hopper. A call is given only what its algorithm asks for.
constexpr uint64_t most_workspace_bytes = uint64_t{32} << 20;

struct Api {
  std::string file = text("libcublasLt.so.{}", CUBLAS_VER_MAJOR);
  SharedLibrary library{"matmul", file.c_str()};

  WEFT_IMPORT(status_name, cublasLtGetStatusName);
  WEFT_IMPORT(create_handle, cublasLtCreate);
  WEFT_IMPORT(create_operation, cublasLtMatmulDescCreate);
  WEFT_IMPORT(set_operation, cublasLtMatmulDescSetAttribute);
  WEFT_IMPORT(destroy_operation, cublasLtMatmulDescDestroy);
  WEFT_IMPORT(create_layout, cublasLtMatrixLayoutCreate);
  WEFT_IMPORT(set_layout, cublasLtMatrixLayoutSetAttribute);
  WEFT_IMPORT(destroy_layout, cublasLtMatrixLayoutDestroy);
  WEFT_IMPORT(create_preference, cublasLtMatmulPreferenceCreate);
  WEFT_IMPORT(set_preference, cublasLtMatmulPreferenceSetAttribute);
  WEFT_IMPORT(destroy_preference, cublasLtMatmulPreferenceDestroy);
  WEFT_IMPORT(heuristic, cublasLtMatmulAlgoGetHeuristic);
  WEFT_IMPORT(matmul, cublasLtMatmul);
};

const Api& api() {
  static const Api& loaded = *new Api;
  return loaded;
}

void check(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  if (status == CUBLAS_STATUS_ALLOC_FAILED) {
    fail<OutOfMemory>(
        "matmul: cuBLASLt has no memory to work in; free some, or call empty_cache()");
  }
  fail<DeviceError>("matmul: cuBLASLt failed with {}; CUBLASLT_LOG_LEVEL=1 makes it say why",
                    api().status_name(status));
}

// An attribute's size has to be exactly the one that cublasLt.h gives.

template <class T>
void set(cublasLtMatmulDesc_t operation, cublasLtMatmulDescAttributes_t name, T value) {
  check(api().set_operation(operation, name, &value, sizeof value));
}

template <class T>
void set(cublasLtMatrixLayout_t layout, cublasLtMatrixLayoutAttribute_t name, T value) {
  check(api().set_layout(layout, name, &value, sizeof value));
}

template <class T>
void set(cublasLtMatmulPreference_t preference, cublasLtMatmulPreferenceAttributes_t name,
         T value) {
  check(api().set_preference(preference, name, &value, sizeof value));
}

cudaDataType type_of(DType dtype) {
  if (is_half(dtype)) return dtype == float16 ? CUDA_R_16F : CUDA_R_16BF;
  return dtype == float32 ? CUDA_R_32F : CUDA_R_64F;
}

cublasComputeType_t compute_type_of(DType dtype, bool allow_tf32) {
  if (dtype == float64) return CUBLAS_COMPUTE_64F;
  return dtype == float32 && allow_tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
}

/// Throws unless `status` is a success or a refusal.
bool accepts(cublasStatus_t status, const Gemm& gemm) {
  // Some versions call a bias that they have no kernel for an invalid value.
  const bool refused = status == CUBLAS_STATUS_NOT_SUPPORTED ||
                       (status == CUBLAS_STATUS_INVALID_VALUE && gemm.shape.has_bias);
  if (!refused) check(status);
  return !refused;
}

}  // namespace

cublasLtHandle_t create_cublas_handle() {
  cublasLtHandle_t handle = nullptr;
  check(api().create_handle(&handle));
  return handle;
}

auto CublasPlan::operation_of(const GemmShape& shape, bool allow_tf32)
    -> Owned<cublasLtMatmulDescOpaque_t> {
  cublasLtMatmulDesc_t created = nullptr;
  const DType dtype = shape.a.dtype;
  check(api().create_operation(&created, compute_type_of(dtype, allow_tf32),
                               type_of(compute_dtype(dtype))));
  Owned<cublasLtMatmulDescOpaque_t> operation(created, api().destroy_operation);
  set<int32_t>(created, CUBLASLT_MATMUL_DESC_TRANSA,
               shape.a.transposed ? CUBLAS_OP_T : CUBLAS_OP_N);
  set<int32_t>(created, CUBLASLT_MATMUL_DESC_TRANSB,
               shape.b.transposed ? CUBLAS_OP_T : CUBLAS_OP_N);
  if (shape.has_bias) set<uint32_t>(created, CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BIAS);
  return operation;
}

auto CublasPlan::layout_of(const BlasMatrix& matrix, int32_t batch)
    -> Owned<cublasLtMatrixLayoutOpaque_t> {
  cublasLtMatrixLayout_t created = nullptr;
  check(api().create_layout(&created, type_of(matrix.dtype), matrix.rows, matrix.columns,
                            matrix.leading));
  Owned<cublasLtMatrixLayoutOpaque_t> layout(created, api().destroy_layout);
  set<int32_t>(created, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, batch);
  set<int64_t>(created, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, matrix.batch_step);
  return layout;
}

auto CublasPlan::preference_of(const GemmShape& shape) -> Owned<cublasLtMatmulPreferenceOpaque_t> {
  cublasLtMatmulPreference_t created = nullptr;
  check(api().create_preference(&created));
  Owned<cublasLtMatmulPreferenceOpaque_t> preference(created, api().destroy_preference);
  set<uint64_t>(created, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, most_workspace_bytes);
  set<uint32_t>(created, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, shape.a.alignment);
  set<uint32_t>(created, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, shape.b.alignment);
  set<uint32_t>(created, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, shape.d.alignment);
  set<uint32_t>(created, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, shape.d.alignment);
  // Every way of splitting a sum keeps its order, but the others round each part to the output.
  if (is_half(shape.d.dtype)) {
    set<uint32_t>(created, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
                  CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE);
  }
  return preference;
}

CublasPlan::CublasPlan(const GemmShape& shape, bool allow_tf32)
    : operation_(operation_of(shape, allow_tf32)),
      a_(layout_of(shape.a, shape.batch)),
      b_(layout_of(shape.b, shape.batch)),
      d_(layout_of(shape.d, shape.batch)),
      preference_(preference_of(shape)) {}

void CublasPlan::choose_algorithm(cublasLtHandle_t handle, const Gemm& example) {
  if (example.shape.has_bias) {
    // The heuristics read only the alignment of this address, and a later bias may have no more.
    const uintptr_t least_aligned = reinterpret_cast<uintptr_t>(example.bias) | widest_alignment;
    set(operation_.get(), CUBLASLT_MATMUL_DESC_BIAS_POINTER, least_aligned);
  }
  const cublasStatus_t status =
      api().heuristic(handle, operation_.get(), a_.get(), b_.get(), d_.get(), d_.get(),
                      preference_.get(), 1, &chosen_, &found_);
  if (!accepts(status, example) || chosen_.state != CUBLAS_STATUS_SUCCESS) found_ = 0;
}

bool CublasPlan::run(cublasLtHandle_t handle, const Gemm& gemm, void* workspace,
                     cudaStream_t stream) {
  if (gemm.shape.has_bias) set(operation_.get(), CUBLASLT_MATMUL_DESC_BIAS_POINTER, gemm.bias);
  const cublasStatus_t status = visit_float_dtype(gemm.shape.a.dtype, [&]<class Scale>() {
    const auto alpha = static_cast<Scale>(gemm.alpha);
    const auto beta = static_cast<Scale>(gemm.beta);
    return api().matmul(handle, operation_.get(), &alpha, gemm.a, a_.get(), gemm.b, b_.get(), &beta,
                        gemm.d, d_.get(), gemm.d, d_.get(), &chosen_.algo, workspace,
                        workspace_bytes(), stream);
  });
  if (!accepts(status, gemm)) found_ = 0;
  return has_algorithm();
}

}  // namespace weft::cuda
