// cuBLASLt on OpenBLAS, which is column-major too and gets the leading dimensions as they are.

#include <cblas.h>
#include <cublasLt.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "core/convert.h"
#include "core/dtype.h"
#include "emulator/libraries.h"
#include "emulator/streams.h"

// NOLINTBEGIN(readability-identifier-naming): this is cuBLASLt's name.
struct cublasLtContext {
  int device;
};
// NOLINTEND(readability-identifier-naming)

namespace weft::emulator {
namespace {

struct Matrices : cublasLtMatrixLayoutOpaque_t {
  [[nodiscard]] int64_t span() const { return (columns - 1) * leading + rows; }

  DType dtype;
  int64_t rows;
  int64_t columns;
  int64_t leading;
  int32_t batch = 1;
  int64_t batch_step = 0;
};

struct Operation : cublasLtMatmulDescOpaque_t {
  cublasComputeType_t compute;
  cudaDataType scale;
  int32_t transpose_a = CUBLAS_OP_N;
  int32_t transpose_b = CUBLAS_OP_N;
  uint32_t epilogue = CUBLASLT_EPILOGUE_DEFAULT;
  const void* bias = nullptr;
};

/// It doubles as the algorithm, which is as demanding as the preference allows.
struct Demands {
  uint64_t workspace_bytes = 0;
  std::array<uint32_t, 4> alignments{256, 256, 256, 256};
  uint32_t bias_alignment = 256;
  uint32_t reductions = CUBLASLT_REDUCTION_SCHEME_MASK;
};

struct Preference : cublasLtMatmulPreferenceOpaque_t, Demands {};

template <class T>
cublasStatus_t assign(T& attribute, const void* value, size_t bytes) {
  if (bytes != sizeof(T)) return CUBLAS_STATUS_INVALID_VALUE;
  std::memcpy(&attribute, value, bytes);
  return CUBLAS_STATUS_SUCCESS;
}

DType dtype_for(cudaDataType type) {
  if (type == CUDA_R_16F || type == CUDA_R_16BF) return type == CUDA_R_16F ? float16 : bfloat16;
  require(type == CUDA_R_32F || type == CUDA_R_64F, "cuBLASLt got a type that is not real");
  return type == CUDA_R_32F ? float32 : float64;
}

struct Problem {
  Problem(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation,
          const std::array<cublasLtMatrixLayout_t, 4>& layouts)
      : op(*static_cast<Operation*>(operation)),
        a(*static_cast<Matrices*>(layouts[0])),
        b(*static_cast<Matrices*>(layouts[1])),
        d(*static_cast<Matrices*>(layouts[3])),
        depth(op.transpose_a == CUBLAS_OP_T ? a.rows : a.columns) {
    require(handle->device == current_device(), "cuBLASLt's handle is another device's");
    require(layouts[2] == layouts[3], "cuBLASLt's C and D differ");
    for (const Matrices& m : {a, b, d}) {
      require(m.rows > 0 && m.columns > 0 && m.leading >= m.rows, "a matrix's columns overlap");
      require(std::max(m.span(), m.leading) <= INT32_MAX, "a matrix needs more than 32 bits");
      require(m.batch == d.batch && m.batch > 0 && m.batch <= 65535, "a batch count is wrong");
    }
    require(d.batch == 1 || d.batch_step >= d.rows, "a batch's results overlap");
    const bool b_turned = op.transpose_b == CUBLAS_OP_T;
    require(a.rows * a.columns == d.rows * depth && (b_turned ? b.columns : b.rows) == depth &&
                (b_turned ? b.rows : b.columns) == d.columns,
            "the sizes of a product do not agree");

    const DType wide = compute_dtype(a.dtype);
    require(a.dtype == b.dtype && (d.dtype == a.dtype || d.dtype == wide) &&
                dtype_for(op.scale) == wide,
            "cuBLASLt has no such mixture of types");
    require(op.compute == (wide == float64 ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F) ||
                (op.compute == CUBLAS_COMPUTE_32F_FAST_TF32 && a.dtype == float32),
            "cuBLASLt has no such compute type");
    require(has_bias() == (op.bias != nullptr) && is_aligned(op.bias, 16),
            "the bias is missing or misaligned");
  }

  [[nodiscard]] bool has_bias() const { return op.epilogue == CUBLASLT_EPILOGUE_BIAS; }

  Operation op;
  Matrices a;
  Matrices b;
  Matrices d;
  int64_t depth;
};

/// Matrix number `i`, gaps and all.
template <class T>
std::vector<T> widened(const void* data, const Matrices& layout, int64_t i, bool tf32 = false) {
  std::vector<T> values(layout.span());
  visit_dtype(layout.dtype, [&]<class Stored>() {
    const Stored* const first = static_cast<const Stored*>(data) + i * layout.batch_step;
    std::transform(first, first + layout.span(), values.begin(),
                   [](Stored value) { return convert<T>(value); });
  });
  if (tf32) std::ranges::transform(values, values.begin(), as_tf32);
  return values;
}

template <class T>
struct Call {
  void run() const {
    const bool tf32 = problem.op.compute == CUBLAS_COMPUTE_32F_FAST_TF32;
    // Split-K that sums in the output, where that is allowed and would do harm.
    const bool rounds_parts =
        is_half(problem.d.dtype) &&
        (demands.reductions & ~uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE}) != 0;
    const int64_t part = rounds_parts ? 8 : problem.depth;
    for (int64_t i = 0; i < problem.d.batch; ++i) {
      const std::vector<T> left = widened<T>(a, problem.a, i, tf32);
      const std::vector<T> right = widened<T>(b, problem.b, i, tf32);
      for (int64_t k = 0; k < problem.depth; k += part) {
        store(multiply(left, right, k, std::min(part, problem.depth - k)), i, k == 0);
      }
    }
  }

  [[nodiscard]] std::vector<T> multiply(const std::vector<T>& left, const std::vector<T>& right,
                                        int64_t first, int64_t depth) const {
    const bool a_turned = problem.op.transpose_a == CUBLAS_OP_T;
    const bool b_turned = problem.op.transpose_b == CUBLAS_OP_T;
    std::vector<T> result(problem.d.rows * problem.d.columns);
    const auto gemm =
        std::get<std::is_same_v<T, float> ? 0 : 1>(std::pair(&cblas_sgemm, &cblas_dgemm));
    gemm(CblasColMajor, a_turned ? CblasTrans : CblasNoTrans, b_turned ? CblasTrans : CblasNoTrans,
         problem.d.rows, problem.d.columns, depth, alpha,
         left.data() + first * (a_turned ? 1 : problem.a.leading), problem.a.leading,
         right.data() + first * (b_turned ? problem.b.leading : 1), problem.b.leading, 0,
         result.data(), problem.d.rows);
    return result;
  }

  void store(const std::vector<T>& result, int64_t i, bool is_first) const {
    const Matrices& layout = problem.d;
    const T kept = is_first ? beta : 1;
    visit_dtype(layout.dtype, [&]<class Stored>() {
      const auto* const bias = static_cast<const Stored*>(is_first ? problem.op.bias : nullptr);
      for (int64_t column = 0; column < layout.columns; ++column) {
        Stored* const out =
            static_cast<Stored*>(d) + i * layout.batch_step + column * layout.leading;
        for (int64_t row = 0; row < layout.rows; ++row) {
          T value = result[column * layout.rows + row];
          if (kept != 0) value += kept * convert<T>(out[row]);
          if (bias != nullptr) value += convert<T>(bias[row]);
          out[row] = convert<Stored>(value);
        }
      }
    });
  }

  Problem problem;
  Demands demands;
  T alpha;
  T beta;
  const void* a;
  const void* b;
  void* d;
};

}  // namespace

Symbols cublas_symbols() {
  return {WEFT_SYMBOL(cublasLtGetStatusName),
          WEFT_SYMBOL(cublasLtCreate),
          WEFT_SYMBOL(cublasLtMatmulDescCreate),
          WEFT_SYMBOL(cublasLtMatmulDescSetAttribute),
          WEFT_SYMBOL(cublasLtMatmulDescDestroy),
          WEFT_SYMBOL(cublasLtMatrixLayoutCreate),
          WEFT_SYMBOL(cublasLtMatrixLayoutSetAttribute),
          WEFT_SYMBOL(cublasLtMatrixLayoutDestroy),
          WEFT_SYMBOL(cublasLtMatmulPreferenceCreate),
          WEFT_SYMBOL(cublasLtMatmulPreferenceSetAttribute),
          WEFT_SYMBOL(cublasLtMatmulPreferenceDestroy),
          WEFT_SYMBOL(cublasLtMatmulAlgoGetHeuristic),
          WEFT_SYMBOL(cublasLtMatmul)};
}

}  // namespace weft::emulator

using namespace weft::emulator;

// NOLINTBEGIN(readability-identifier-naming): these are cuBLASLt's names.

const char* cublasLtGetStatusName(cublasStatus_t /*status*/) { return "the emulator's refusal"; }

cublasStatus_t cublasLtCreate(cublasLtHandle_t* lightHandle) {
  openblas_set_num_threads(1);
  *lightHandle = new cublasLtContext{current_device()};
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* matmulDesc,
                                        cublasComputeType_t computeType, cudaDataType_t scaleType) {
  *matmulDesc = new Operation{{}, computeType, scaleType};
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t matmulDesc,
                                              cublasLtMatmulDescAttributes_t attr, const void* buf,
                                              size_t sizeInBytes) {
  auto& op = *static_cast<Operation*>(matmulDesc);
  switch (attr) {
    case CUBLASLT_MATMUL_DESC_TRANSA: return assign(op.transpose_a, buf, sizeInBytes);
    case CUBLASLT_MATMUL_DESC_TRANSB: return assign(op.transpose_b, buf, sizeInBytes);
    case CUBLASLT_MATMUL_DESC_EPILOGUE: return assign(op.epilogue, buf, sizeInBytes);
    case CUBLASLT_MATMUL_DESC_BIAS_POINTER: return assign(op.bias, buf, sizeInBytes);
    default: return CUBLAS_STATUS_NOT_SUPPORTED;
  }
}

cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t matmulDesc) {
  delete static_cast<Operation*>(matmulDesc);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* matLayout, cudaDataType type,
                                          uint64_t rows, uint64_t cols, int64_t ld) {
  *matLayout =
      new Matrices{{}, dtype_for(type), static_cast<int64_t>(rows), static_cast<int64_t>(cols), ld};
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t matLayout,
                                                cublasLtMatrixLayoutAttribute_t attr,
                                                const void* buf, size_t sizeInBytes) {
  auto& layout = *static_cast<Matrices*>(matLayout);
  switch (attr) {
    case CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT: return assign(layout.batch, buf, sizeInBytes);
    case CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET:
      return assign(layout.batch_step, buf, sizeInBytes);
    default: return CUBLAS_STATUS_NOT_SUPPORTED;
  }
}

cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t matLayout) {
  delete static_cast<Matrices*>(matLayout);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* pref) {
  *pref = new Preference{};
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t pref,
                                                    cublasLtMatmulPreferenceAttributes_t attr,
                                                    const void* buf, size_t sizeInBytes) {
  Demands& demands = *static_cast<Preference*>(pref);
  switch (attr) {
    case CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES:
      return assign(demands.workspace_bytes, buf, sizeInBytes);
    case CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK:
      return assign(demands.reductions, buf, sizeInBytes);
    case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES:
    case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES:
    case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES:
    case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES:
      return assign(demands.alignments[attr - CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES], buf,
                    sizeInBytes);
    default: return CUBLAS_STATUS_NOT_SUPPORTED;
  }
}

cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t pref) {
  delete static_cast<Preference*>(pref);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(
    cublasLtHandle_t lightHandle, cublasLtMatmulDesc_t operationDesc, cublasLtMatrixLayout_t Adesc,
    cublasLtMatrixLayout_t Bdesc, cublasLtMatrixLayout_t Cdesc, cublasLtMatrixLayout_t Ddesc,
    cublasLtMatmulPreference_t preference, int /*requestedAlgoCount*/,
    cublasLtMatmulHeuristicResult_t heuristicResultsArray[], int* returnAlgoCount) {
  const Problem problem(lightHandle, operationDesc, {Adesc, Bdesc, Cdesc, Ddesc});
  // Real versions have lacked both of these.
  if (problem.has_bias() && problem.d.dtype == weft::float64) return CUBLAS_STATUS_NOT_SUPPORTED;
  if (problem.has_bias() && problem.d.rows == 1) return CUBLAS_STATUS_INVALID_VALUE;

  Demands demands = *static_cast<Preference*>(preference);
  const uintptr_t bias_bits = reinterpret_cast<uintptr_t>(problem.op.bias) | 256;
  demands.bias_alignment = static_cast<uint32_t>(bias_bits & -bias_bits);
  demands.workspace_bytes = std::min<uint64_t>(demands.workspace_bytes, problem.depth / 32 * 256);
  heuristicResultsArray[0] = {.algo = {},
                              .workspaceSize = demands.workspace_bytes,
                              .state = CUBLAS_STATUS_SUCCESS,
                              .wavesCount = 1,
                              .reserved = {}};
  std::memcpy(&heuristicResultsArray[0].algo, &demands, sizeof demands);
  *returnAlgoCount = 1;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t lightHandle, cublasLtMatmulDesc_t computeDesc,
                              const void* alpha, const void* A, cublasLtMatrixLayout_t Adesc,
                              const void* B, cublasLtMatrixLayout_t Bdesc, const void* beta,
                              const void* C, cublasLtMatrixLayout_t Cdesc, void* D,
                              cublasLtMatrixLayout_t Ddesc, const cublasLtMatmulAlgo_t* algo,
                              void* workspace, size_t workspaceSizeInBytes, cudaStream_t stream) {
  const Problem problem(lightHandle, computeDesc, {Adesc, Bdesc, Cdesc, Ddesc});
  Demands demands;
  std::memcpy(static_cast<void*>(&demands), algo, sizeof demands);
  const std::array<const void*, 4> addresses{A, B, C, D};
  for (size_t i = 0; i < addresses.size(); ++i) {
    require(is_aligned(addresses[i], demands.alignments[i]),
            "a matrix is less aligned than cuBLASLt was told");
  }
  require(is_aligned(problem.op.bias, demands.bias_alignment),
          "the bias is less aligned than the one that the heuristics saw");
  require(C == D, "cuBLASLt's C and D differ");
  require(workspaceSizeInBytes >= demands.workspace_bytes && is_aligned(workspace, 256),
          "cuBLASLt's workspace is short or misaligned");

  return weft::visit_float_dtype(problem.a.dtype, [&]<class T>() {
    const Call<T> call{
        problem, demands, *static_cast<const T*>(alpha), *static_cast<const T*>(beta), A, B, D};
    const cudaError_t status = queue(stream, [=] {
      std::fill_n(static_cast<char*>(workspace), workspaceSizeInBytes, 0);
      call.run();
    });
    return status == cudaSuccess ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_EXECUTION_FAILED;
  });
}

// NOLINTEND(readability-identifier-naming)
