// Gives a small product to Weft's own kernel, and any other to cuBLASLt in a form that it takes.

#include "backends/cuda/matmul/multiply.h"

#include "backends/cuda/copy.h"
#include "backends/cuda/matmul/cublas_plan.h"
#include "backends/cuda/matmul/gathered.h"
#include "backends/cuda/matmul/gathered_cut.h"
#include "backends/cuda/plan_cache.h"
#include "core/dtype.h"
#include "core/fail.h"
#include "weft/core/cuda.h"

namespace weft::cuda {
namespace {

/// Past this many launches, it is quicker to copy a factor so that one stride walks its batch.
constexpr int64_t most_batch_calls = 16;

class Cublas {
 public:
  explicit Cublas(const Gpu& /*gpu*/) {}

  /// Returns false if there is no algorithm for it.
  [[nodiscard]] bool run(Gpu& gpu, const Gemm& gemm, bool allow_tf32) {
    // A plan does not know its bias's address.
    if (reinterpret_cast<uintptr_t>(gemm.bias) % widest_alignment != 0) return false;
    CublasPlan& plan = plans_.find({gemm.shape, allow_tf32}, [&] {
      CublasPlan made(gemm.shape, allow_tf32);
      made.choose_algorithm(handle_, gemm);
      return made;
    });
    if (!plan.has_algorithm()) return false;
    const Scratch<std::byte> workspace(gpu, static_cast<int64_t>(plan.workspace_bytes()));
    return plan.run(handle_, gemm, workspace.data(), gpu.stream());
  }

 private:
  cublasLtHandle_t handle_ = create_cublas_handle();
  PlanCache<std::pair<GemmShape, bool>, CublasPlan> plans_;
};

/// Multiplies with a contiguous copy of `source` in place of one factor.
void multiply_packed(Gpu& gpu, MatrixProduct product, View MatrixProduct::* factor,
                     const View& source) {
  const StagedInput packed(gpu, source, contiguous_layout(source.shape, source.dtype));
  product.*factor = packed.view();
  multiply(gpu, product);
}

/// With one of each matrix that an expanded batch repeats.
View without_repeats(View factor) {
  for (int d = 0; d < factor.rank() - 2; ++d) {
    if (factor.strides[d] == 0) factor.shape[d] = 1;
  }
  return factor;
}

bool has_one_batch_stride(const View& factor) {
  const Shape& shape = factor.shape;
  return reshaped_strides(factor,
                          {product(sublist(shape, 0, shape.size() - 2)), shape[-2], shape[-1]})
      .has_value();
}

/// Puts the bias in `y`, for the product to be added to.
void multiply_onto_bias(Gpu& gpu, MatrixProduct product, DType bias_dtype) {
  const View& y = product.y;
  copy(gpu, {{{y.shape.back()}, {1}, bias_dtype}, const_cast<std::byte*>(product.bias), y.device},
       y);
  product.bias = nullptr;
  product.beta = 1;
  multiply(gpu, product);
}

/// Keeps the running sums in float32.
void multiply_widened(Gpu& gpu, MatrixProduct product) {
  const StagedOutput y(gpu, product.y, contiguous_layout(product.y.shape, float32));
  if (product.beta != 0) y.read_first();
  const DType narrow = std::exchange(product.y, y.view()).dtype;
  if (product.bias != nullptr) {
    multiply_onto_bias(gpu, product, narrow);
  } else {
    multiply(gpu, product);
  }
  y.write_back();
}

/// Whether its sums should take less time than cuBLASLt's call does.
bool is_small(const MatrixProduct& product) {
  const View& y = product.y;
  const int64_t batch = y.numel() / (y.shape[-2] * y.shape[-1]);
  return can_gather(product.a.dtype, product.forbids_tf32) &&
         GatheredCut::best(batch, y.shape[-2], y.shape[-1], product.a.shape[-1]).microseconds() <
             6 &&
         std::ranges::all_of(
             std::array{&product.a, &product.b, &y},
             [](const View* view) { return is_within(*view, most_gathered_elements); });
}

GatheredProduct as_gathered(const MatrixProduct& product) {
  const auto& [a, b, y] = std::tie(product.a, product.b, product.y);
  const auto along = [](const View& view, int dim) { return Moves{{{view.strides[dim]}}}; };
  const GatheredSide rows{{y.shape[-2], 1, 1}, {a.data, along(a, -2), along(a, -1)}, along(y, -2)};
  const GatheredSide columns{
      {y.shape[-1], 1, 1}, {b.data, along(b, -1), along(b, -2)}, along(y, -1), product.bias};
  Axes<4> batch;
  for (int d = y.rank() - 3; d >= 0; --d) {
    batch.append(
        {y.shape[d],
         {with_batch_of(y, a).strides[d], with_batch_of(y, b).strides[d], y.strides[d], 0}});
  }
  return {{rows, columns}, {a.shape[-1], 1, 1}, batch,       y.dtype,
          y.data,          product.alpha,       product.beta};
}

}  // namespace

void multiply(Gpu& gpu, const MatrixProduct& product) {
  if (is_small(product)) return multiply_gathered(gpu, as_gathered(product));
  for (const auto factor : {&MatrixProduct::a, &MatrixProduct::b}) {
    if (!is_blas_matrix(product.*factor)) {
      return multiply_packed(gpu, product, factor, without_repeats(product.*factor));
    }
  }
  if (batch_calls(product) > most_batch_calls) {
    for (const auto factor : {&MatrixProduct::a, &MatrixProduct::b}) {
      const View whole = with_batch_of(product.y, product.*factor);
      if (!has_one_batch_stride(whole)) return multiply_packed(gpu, product, factor, whole);
    }
  }
  if (is_half(product.y.dtype) && splits_sums(product)) return multiply_widened(gpu, product);

  Cublas& cublas = state_of<Cublas>(gpu);
  const bool allow_tf32 = is_tf32_allowed() && !product.forbids_tf32;
  bool taken = true;
  for_each_gemm(product,
                [&](const Gemm& gemm) { taken = taken && cublas.run(gpu, gemm, allow_tf32); });
  if (taken) return;
  if (product.bias != nullptr) return multiply_onto_bias(gpu, product, product.y.dtype);
  fail<DeviceError>("matmul: cuBLASLt has no algorithm for {} {} by {} on {}", product.a.dtype,
                    product.a.shape, product.b.shape, gpu.device());
}

}  // namespace weft::cuda
