#include <algorithm>
#include <cmath>

#include "support/expect.h"

namespace weft::test {
namespace {

TEST(Reductions, OptionsAloneAreNotADimension) {
  const Tensor x = arange(6.0).view({2, 3});
  for (const Tensor& y :
       {nansum(x, {.keepdim = true}), prod(x, {.keepdim = true}), max(x, {.keepdim = true}),
        min(x, {.keepdim = true}), var(x, {.keepdim = true}), stddev(x, {.keepdim = true}),
        norm(x, {.keepdim = true}), logsumexp(x, {.keepdim = true}), all(x, {.keepdim = true}),
        any(x, {.keepdim = true})}) {
    EXPECT_EQ(y.shape(), (Shape{1, 1}));
  }
  EXPECT_CLOSE(var(x, {.correction = 0}), tensor(17.5 / 6));
  EXPECT_CLOSE(stddev(x, {.correction = 1}), tensor(std::sqrt(3.5)));
  EXPECT_IDENTICAL(norm(x, {.p = 1}), tensor(15.0));
  EXPECT_CLOSE(normalize(x, {.p = 0}), x / tensor({{2}, {3}}));
  EXPECT_IDENTICAL(sort(x, {.descending = false}).indices, tensor({{0, 1, 2}, {0, 1, 2}}));
  EXPECT_IDENTICAL(argsort(x, {.descending = true}), tensor({{2, 1, 0}, {2, 1, 0}}));
  EXPECT_IDENTICAL(topk(x, 1, {.largest = false}).values, tensor({{0.0}, {3.0}}));
}

template <class Argument>
concept NamesADimension = requires(Tensor x, Argument dim) { max(x, dim); };
static_assert(NamesADimension<int> && NamesADimension<size_t>);
static_assert(!NamesADimension<double> && !NamesADimension<bool>);

TEST(Reductions, EmptyBracesAreNotDimensionZero) {
  const Tensor x = arange(6.0).view({2, 3});
  EXPECT_IDENTICAL(max(x, {}), tensor(5.0));
  EXPECT_IDENTICAL(argmax(x, {}), tensor(5));
  EXPECT_IDENTICAL(argsort(x, {}), tensor({{0, 1, 2}, {0, 1, 2}}));
  EXPECT_IDENTICAL(topk(x, 1, {}).values, tensor({{2.0}, {5.0}}));
}

TEST(Reductions, TheStandardAlgorithmsKeepTheirNames) {
  using std::max;
  using std::sort;
  using weft::max;
  using weft::sort;
  std::array numbers{3, 1, 2};
  sort(numbers.begin(), numbers.end());
  EXPECT_EQ(max(numbers[0], numbers[1]), 2);

  const auto [values, indices] = max(sort(tensor({{3, 1}, {0, 2}})).values, 0);
  EXPECT_IDENTICAL(values, tensor({1, 3}));
  EXPECT_IDENTICAL(indices, tensor({0, 0}));
}

TEST(Reductions, ErrorsNameTheOpThatWasCalled) {
  const Tensor x = ones({2, 3});
  const Tensor none = ones({2, 0});
  EXPECT_FAILS(max(none), ShapeError, "max: ", "[2, 0]");
  EXPECT_FAILS(min(none, 1), ShapeError, "min: ", "[2, 0]");
  EXPECT_FAILS(norm(none, 1, {.p = INFINITY}), ShapeError, "norm: ", "[2, 0]");
  EXPECT_FAILS(norm(none, 1, {.p = -1}), ShapeError, "norm: ", "[2, 0]");
  EXPECT_FAILS(topk(x, 4), ShapeError, "topk: ", "k is 4", "0 to 3");
  EXPECT_FAILS(topk(x, -1), ShapeError, "topk: ", "k is -1");
  EXPECT_FAILS(var(x, {1, -1}), IndexError, "var: ", "twice");
  EXPECT_FAILS(normalize(ones(3)), IndexError, "normalize: ", "dimension 1");
  EXPECT_FAILS(logsumexp(x, 2), IndexError, "logsumexp: ", "dimension 2");
  EXPECT_FAILS(cumprod(x, -3), IndexError, "cumprod: ", "dimension -3");
  EXPECT_FAILS(argsort(x, 2), IndexError, "argsort: ", "dimension 2");
  EXPECT_FAILS(stddev(tensor({1, 2})), DTypeError, "stddev: ", "int64");
  EXPECT_FAILS(any(Tensor()), Error, "any", "undefined");
}

/// Checks the derivatives of `function` from the first to the given order, by finite differences.
void check_to_order(int order, const std::function<Tensor(const Tensor&)>& function,
                    const Tensor& point) {
  EXPECT_TRUE(gradcheck([&](const Tensor& x) { return function(x); }, {point}));
  if (order == 1) return;
  const auto gradient = [&](const Tensor& x) {
    const EnableGrad recording;
    const Tensor y = function(x);
    const Tensor weights = (arange(y.numel()) + 2).view(y.shape());
    return grad(sum(y * weights), x, {.create_graph = true});
  };
  check_to_order(order - 1, gradient, point);
}

TEST(Reductions, ProductsAreDifferentiableAtZeros) {
  const Tensor x = tensor({{2, 0, 3, 5}, {0, 7, 0, 2}, {0, 0, 4, 0}, {3, 2, -1, 0}},
                          {.dtype = float64, .requires_grad = true});
  for (const int dim : {0, 1}) {
    check_to_order(3, [=](const Tensor& at) { return cumprod(at, dim); }, x);
    check_to_order(3, [=](const Tensor& at) { return prod(at, dim); }, x);
  }
  check_to_order(3, [](const Tensor& at) { return prod(at.narrow(0, 0, 2)); }, x);
}

TEST(Reductions, TopkOfAnOrderedRow) {
  // Every element beats all those before it, or none does.
  const Tensor x = arange(70001);
  EXPECT_IDENTICAL(topk(x, 40).indices, arange(70000, 69960, -1));
  EXPECT_IDENTICAL(topk(x, 40, {.largest = false}).indices, arange(40));
}

// Kinds of fault that other tensor libraries have shipped. The values are PyTorch's.

TEST(KnownFaults, SortPutsNaNLast) {
  for (const DType dtype : {float16, bfloat16, float32, float64}) {
    const Tensor x = tensor({4, NAN, -2, INFINITY, 3, -INFINITY, -NAN}).to(dtype);
    EXPECT_IDENTICAL(sort(x).values, tensor({-INFINITY, -2, 3, 4, INFINITY, NAN, NAN}).to(dtype));
    EXPECT_IDENTICAL(topk(x, 3).indices, tensor({1, 6, 3}));
  }
}

TEST(KnownFaults, MaxAndMinKeepNaN) {
  const Tensor x = arange(37.0);
  x[Slice(19, {}, 16)].fill_(NAN);
  for (const Tensor& y : {max(x), min(x), max(x, 0).values, norm(x, {.p = INFINITY})}) {
    EXPECT_IDENTICAL(y, tensor(NAN));
  }
  EXPECT_IDENTICAL(min(x, 0).indices, tensor(19));
}

TEST(KnownFaults, TheNormOfZerosHasAZeroGradient) {
  const Tensor x = tensor({{0.0, 0.0}, {6.0, 8.0}}, {.requires_grad = true});
  EXPECT_CLOSE(grad(sum(norm(x, 1)), x), tensor({{0.0, 0.0}, {0.6, 0.8}}));
  for (const double p : {-1.0, 0.5, 1.0, 3.0, double{INFINITY}}) {
    EXPECT_TRUE(all(grad(sum(norm(x, 1, {.p = p})), x)[0] == 0).item<bool>()) << p;
  }
  const Tensor flat = full(37, 0.1, {.requires_grad = true});
  EXPECT_TRUE(all(grad(stddev(flat), flat) == 0).item<bool>());
}

TEST(KnownFaults, VarianceSurvivesALargeMean) {
  const Tensor signs = tensor({-1.0, 1.0}).expand({8, 2});
  EXPECT_IDENTICAL(var(signs + 30000, {.correction = 0}), tensor(1.0));
  // The mean of these neighbouring floats is not a float.
  EXPECT_IDENTICAL(stddev(signs + 1 + (1 << 24), {.correction = 0}), tensor(1.0));
}

TEST(KnownFaults, HalfReductionsAccumulateInFloat32) {
  const Tensor x = ones({3000, 2}, {.dtype = float16});
  EXPECT_EQ(nansum(x, 0)[0].item<float>(), 3000);
  EXPECT_EQ((cumsum(x, 0)[{-1, 0}].item<float>()), 3000);
  EXPECT_EQ(norm(full(400, 500, {.dtype = float16})).item<float>(), 10000);
  EXPECT_EQ(stddev(tensor({-500, 0, 500}).to(float16)).item<float>(), 500);
  EXPECT_EQ(prod(tensor({512.0, 512.0, 512.0, 0x1p-14}).to(float16)).item<float>(), 8192);
}

TEST(KnownFaults, ReductionsOfAnEmptyAxisAndAnother) {
  const Tensor x = ones({2, 0, 3});
  EXPECT_IDENTICAL(prod(x, {1, 2}), ones(2));
  EXPECT_IDENTICAL(norm(x, {1, 2}), zeros(2));
  EXPECT_IDENTICAL(logsumexp(x, {1, 2}), full(2, -INFINITY));
  EXPECT_IDENTICAL(all(x, {1, 2}), tensor({true, true}));
  EXPECT_IDENTICAL(any(x, {1, 2}), tensor({false, false}));
}

// Only the pages that are written take memory, so this view is cheap.
TEST(KnownFaults, ReductionsBeyond32BitOffsets) {
  const Tensor x = empty({3, int64_t{1} << 30}, {.dtype = float16}).narrow(1, 0, 5);
  x.zero_();
  x[2].fill_(1);
  EXPECT_IDENTICAL(max(x, 0).indices, full(5, 2));
  EXPECT_IDENTICAL(topk(x, 1, 0).values, ones({1, 5}, {.dtype = float16}));
  EXPECT_IDENTICAL(cumsum(x, 0), x);
}

}  // namespace
}  // namespace weft::test
