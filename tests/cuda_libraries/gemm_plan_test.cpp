#include "backends/cuda/matmul/gemm_plan.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <vector>

#include "backends/cuda/matmul/cublas_plan.h"

namespace weft::cuda {
namespace {

alignas(256) std::array<std::byte, 256> nowhere;

/// For tests that read no element.
View view(const Shape& shape, const Strides& strides, DType dtype = float32, int offset = 0) {
  return {{shape, strides, dtype}, nowhere.data() + offset, {}};
}

View dense(const Shape& shape, DType dtype = float32) {
  return view(shape, contiguous_layout(shape, dtype).strides, dtype);
}

std::vector<GemmShape> calls_of(const MatrixProduct& product) {
  std::vector<GemmShape> calls;
  for_each_gemm(product, [&](const Gemm& gemm) { calls.push_back(gemm.shape); });
  return calls;
}

int64_t span_of(const BlasMatrix& m, int64_t batch) {
  return (batch - 1) * m.batch_step + (m.columns - 1) * m.leading + m.rows;
}

TEST(GemmPlan, ALinearLayerIsOneTallProduct) {
  const auto calls = calls_of({.a = dense({4, 5, 8}),
                               .b = view({8, 3}, {1, 8}),
                               .y = dense({4, 5, 3}),
                               .bias = nowhere.data()});
  const GemmShape expected{.a = {8, 3, 8, 0, 16, float32, true},
                           .b = {8, 20, 8, 0, 16, float32, false},
                           .d = {3, 20, 3, 0, 4, float32, false},
                           .batch = 1,
                           .has_bias = true};
  EXPECT_EQ(calls, std::vector{expected});
}

TEST(GemmPlan, AlignmentIsThatOfTheWorstColumn) {
  const auto alignment = [](const View& a) {
    return calls_of({a, dense({2, 8, 8}), dense({2, 8, 8})}).at(0).b.alignment;
  };
  EXPECT_EQ(alignment(view({2, 8, 8}, {128, 16, 1})), 16);
  EXPECT_EQ(alignment(view({2, 8, 8}, {128, 16, 1}, float32, 8)), 8);
  EXPECT_EQ(alignment(view({2, 8, 8}, {128, 9, 1})), 4);
  EXPECT_EQ(alignment(view({2, 8, 8}, {130, 16, 1})), 8);
}

TEST(GemmPlan, OverlappingOrSteppedMatricesAreNotBlas) {
  EXPECT_FALSE(is_blas_matrix(view({3, 4}, {0, 1})));
  EXPECT_FALSE(is_blas_matrix(view({3, 4}, {3, 1})));
  EXPECT_FALSE(is_blas_matrix(view({3, 4}, {8, 2})));
  EXPECT_FALSE(is_blas_matrix(view({1, 4}, {4, 0})));
  EXPECT_TRUE(is_blas_matrix(view({1, 4}, {0, 7})));
  EXPECT_TRUE(is_blas_matrix(view({3, 4}, {1, 5})));
}

TEST(GemmPlan, NoCallPassesALimitOfCublas) {
  constexpr int64_t huge = (int64_t{1} << 31) + 5;
  for (const MatrixProduct& product : std::vector<MatrixProduct>{
           {dense({65537, 32768}), dense({32768, 1}), dense({65537, 1})},
           {dense({1, huge}), dense({huge, 1}), dense({1, 1})},
           {dense({2, 1}), dense({1, huge}), dense({2, huge})},
           {dense({70000, 2, 3}), dense({70000, 3, 2}), dense({70000, 2, 2})}}) {
    int64_t terms = 0;
    for (const GemmShape& call : calls_of(product)) {
      EXPECT_LE(call.batch, 65535);
      for (const BlasMatrix& matrix : {call.a, call.b, call.d}) {
        EXPECT_LE(std::max(span_of(matrix, call.batch), matrix.leading), INT32_MAX);
      }
      terms += call.batch * call.a.rows * call.a.columns * call.d.columns;
    }
    EXPECT_EQ(terms, product.y.numel() * product.a.shape.back());
    EXPECT_EQ(splits_sums(product), product.a.shape.back() == huge);
  }
}

/// Whole numbers in a random order of dimensions, with gaps, and with batches that broadcast.
struct RandomMatrices {
  RandomMatrices(Shape shape, std::mt19937& random, bool is_result) {
    const int rank = shape.size();
    Dims order = all_dims(rank);
    if (random() % 2 == 0) std::shuffle(order.begin(), order.end() - 1, random);
    if (!is_result && random() % 2 == 0) {
      std::swap(*std::find(order.begin(), order.end(), rank - 2), order.back());
    }
    Strides strides = shape;
    int64_t step = 1;
    for (int i = rank - 1; i >= 0; --i) {
      const int64_t d = order[i];
      const bool repeats = !is_result && d < rank - 2 && random() % 3 == 0;
      strides[d] = repeats ? 0 : step;
      if (!repeats) step = step * shape[d] + (random() % 4 == 0 ? 1 : 0);
    }
    values.resize(step);
    for (double& value : values) value = static_cast<double>(random() % 19) - 9;
    view = {{shape, strides, float64}, reinterpret_cast<std::byte*>(values.data()), {}};
  }

  [[nodiscard]] int64_t place(const Shape& index) const {
    int64_t at = 0;
    for (int d = 0; d < index.size(); ++d) at += index[d] * view.strides[d];
    return at;
  }

  std::vector<double> values;
  View view;
};

/// The definition in the BLAS standard.
void run_on_host(const Gemm& gemm, GemmLimits limits) {
  const auto& [a, b, d, batch, has_bias] = gemm.shape;
  ASSERT_LE(batch, limits.batch);
  for (const BlasMatrix& matrix : {a, b, d}) {
    ASSERT_GE(matrix.leading, matrix.rows);
    ASSERT_LE(span_of(matrix, 1), limits.span);
  }
  ASSERT_FALSE(d.transposed);
  const auto at = [](const std::byte* data, const BlasMatrix& m, int64_t n, int64_t i, int64_t j) {
    return reinterpret_cast<const double*>(
        data)[n * m.batch_step + (m.transposed ? j + i * m.leading : i + j * m.leading)];
  };
  for (int64_t e = 0; e < batch * d.rows * d.columns; ++e) {
    const int64_t n = e / (d.rows * d.columns);
    const int64_t i = e % d.rows;
    const int64_t j = e / d.rows % d.columns;
    double sum = 0;
    for (int64_t k = 0; k < (a.transposed ? a.rows : a.columns); ++k)
      sum += at(gemm.a, a, n, i, k) * at(gemm.b, b, n, k, j);
    double& result = reinterpret_cast<double*>(gemm.d)[n * d.batch_step + i + j * d.leading];
    result = gemm.alpha * sum + gemm.beta * result +
             (has_bias ? reinterpret_cast<const double*>(gemm.bias)[i] : 0);
  }
}

TEST(GemmPlan, TheCallsAddUpToTheProduct) {
  std::mt19937 random(1);
  const std::array<double, 4> bias{100, 200, 300, 400};
  for (int trial = 0; trial < 2000; ++trial) {
    const auto size = [&] { return static_cast<int64_t>(1 + random() % 4); };
    const auto [p, q, m, n, depth] = std::array{size(), size(), size(), size(), size()};
    const RandomMatrices a({p, q, m, depth}, random, false);
    const RandomMatrices b({p, q, depth, n}, random, false);
    const RandomMatrices y({p, q, m, n}, random, true);
    ASSERT_TRUE(is_blas_matrix(a.view) && is_blas_matrix(b.view));

    std::vector<double> expected = y.values;
    for (int64_t e = 0; e < y.view.numel(); ++e) {
      const auto [s, t, i, j] = std::array{e / (q * m * n), e / (m * n) % q, e / n % m, e % n};
      double& result = expected[y.place({s, t, i, j})];
      result = 3 * result + bias[j];
      for (int64_t k = 0; k < depth; ++k)
        result += 2 * a.values[a.place({s, t, i, k})] * b.values[b.place({s, t, k, j})];
    }
    const GemmLimits limits =
        trial % 2 == 0 ? GemmLimits{} : GemmLimits{size() * size() * size(), size()};
    for_each_gemm(
        {a.view, b.view, y.view, 2, 3, reinterpret_cast<const std::byte*>(bias.data())},
        [&](const Gemm& gemm) { run_on_host(gemm, limits); }, limits);
    ASSERT_EQ(y.values, expected) << "trial " << trial;
  }
}

TEST(RealCublas, TakesEveryDescriptor) {
  for (const DType dtype : {float16, bfloat16, float32, float64}) {
    const MatrixProduct product{.a = dense({3, 4, 5}, dtype),
                                .b = dense({3, 5, 6}, dtype),
                                .y = dense({3, 4, 6}, dtype),
                                .bias = nowhere.data()};
    for (const bool allow_tf32 : {false, true}) {
      EXPECT_NO_THROW(CublasPlan(calls_of(product).at(0), allow_tf32)) << dtype;
    }
  }
}

}  // namespace
}  // namespace weft::cuda
