// Integer products and distances against plain loops, at every edge of their tiles.

#include <cmath>
#include <cstdint>

#include "support/expect.h"

namespace weft::test {
namespace {

struct Sizes {
  int64_t rows;
  int64_t depth;
  int64_t columns;
};

constexpr std::array<Sizes, 7> edges{
    {{1, 1, 1}, {3, 5, 7}, {5, 129, 33}, {131, 3, 65}, {70, 9, 2}, {1, 300, 17}, {8, 128, 64}}};

TEST(IntegerProducts, AreExactAndWrap) {
  manual_seed(0);
  for (const auto& [rows, depth, columns] : edges) {
    const Tensor a = randint(INT64_MIN, INT64_MAX, {rows, depth});
    const Tensor b = randint(INT64_MIN, INT64_MAX, {depth, columns});
    const auto left = a.as<int64_t, 2>();
    const auto right = b.as<int64_t, 2>();
    const Tensor expected = generate({rows, columns}, [&](int64_t i, int64_t j) {
      uint64_t total = 0;
      for (int64_t k = 0; k < a.size(1); ++k) {
        total += static_cast<uint64_t>(left(i, k)) * static_cast<uint64_t>(right(k, j));
      }
      return total;
    });
    for (const DType dtype : {int8, int32, int64}) {
      EXPECT_IDENTICAL(matmul(a.to(dtype), b.to(dtype)), expected.to(dtype)) << a.shape();
    }
  }
}

TEST(IntegerProducts, AreScaledExactly) {
  constexpr int64_t large = (int64_t{1} << 60) + 1;
  const Tensor one = tensor({{1}});
  EXPECT_EQ(addmm(one, one, one, {.beta = 2, .alpha = large}).item<int64_t>(), large + 2);
  EXPECT_FAILS(addmm(one, one, one, {.alpha = 0.5}), DTypeError, "alpha", "0.5");
}

TEST(Distances, MatchTheirDefinition) {
  manual_seed(0);
  for (const auto& [rows, depth, columns] : edges) {
    const Tensor a = randn({rows, depth}, {.dtype = float64});
    const Tensor b = randn({columns, depth}, {.dtype = float64});
    const auto left = a.as<double, 2>();
    const auto right = b.as<double, 2>();
    for (const double p : {1.0, 2.0, 2.5}) {
      const Tensor expected = generate({rows, columns}, [&](int64_t i, int64_t j) {
        double total = 0;
        for (int64_t k = 0; k < a.size(1); ++k) {
          total += std::pow(std::abs(left(i, k) - right(j, k)), p);
        }
        return std::pow(total, 1 / p);
      });
      EXPECT_CLOSE(cdist(a, b, {.p = p}), expected) << a.shape() << " with p = " << p;
    }
  }
}

TEST(Distances, AreZeroWithAZeroGradientWherePointsCoincide) {
  // The second count of rows takes the gradient through matrix products.
  for (const int64_t rows : {2, 30}) {
    for (const double p : {0.5, 1.0, 2.0, 3.0, HUGE_VAL}) {
      const Tensor points = full({rows, 3}, 30000.5, {.requires_grad = true});
      const Tensor distances = cdist(points, points.detach(), {.p = p});
      EXPECT_IDENTICAL(distances, zeros({rows, rows})) << p;
      sum(distances).backward();
      EXPECT_CLOSE(points.grad(), zeros({rows, 3})) << p;
    }
  }
}

TEST(KnownFaults, AnExpandedBatchMultipliesInEveryDtype) {
  for (const DType dtype : {int32, int64, float16, float64}) {
    const Tensor a = tensor({{{1, 2}, {3, 4}}}, {.dtype = dtype}).expand({3, 2, 2});
    const Tensor b = arange(12, {.dtype = dtype}).view({3, 2, 2});
    const Tensor expected =
        tensor({{{4, 7}, {8, 15}}, {{16, 19}, {36, 43}}, {{28, 31}, {64, 71}}}, {.dtype = dtype});
    EXPECT_IDENTICAL(matmul(a, b), expected);
    EXPECT_IDENTICAL(einsum("bij,bjk->bik", a, b), expected);
  }
}

}  // namespace
}  // namespace weft::test
