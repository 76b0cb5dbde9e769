#include "support/expect.h"

namespace weft::test {
namespace {

TEST(KnownFaults, GatherOfARepeatedIndex) {
  const Tensor x = zeros(3, {.requires_grad = true});
  const Tensor weights = tensor({1.0, 10.0, 100.0, 1000.0});
  const Tensor index = tensor({2, 0, 2, 2});
  for (const Tensor& y : {gather(x, 0, index), index_select(x, 0, index), x[index]}) {
    EXPECT_IDENTICAL(grad(sum(y * weights), x), tensor({10.0, 0.0, 1101.0}));
  }
}

TEST(Indexing, HalvesAddUpInFloat32) {
  const Tensor index = zeros(3000, {.dtype = int64});
  EXPECT_IDENTICAL(scatter_add(zeros(1).to(float16), 0, index, ones(3000).to(float16)),
                   full(1, 3000, {.dtype = float16}));
  EXPECT_IDENTICAL(scatter_reduce(zeros(1).to(float16), 0, index, full(3000, 500.0).to(float16),
                                  ScatterReduction::mean, {.include_self = false}),
                   full(1, 500, {.dtype = float16}));
}

TEST(Indexing, TheLastRepeatWinsAtAnyThreadCountAndInAnyLayout) {
  const Tensor index = (arange(400) % 2).view({20, 20});
  const Tensor values = arange(400).view({20, 20, 1}).expand({20, 20, 999}).contiguous();
  const Tensor reordered = values.permute({2, 1, 0}).contiguous().permute({2, 1, 0});
  const int before = get_num_threads();
  for (const int threads : {1, 3}) {
    set_num_threads(threads);
    for (const Tensor& source : {values, reordered}) {
      const Tensor x = zeros({2, 999}, {.dtype = int64});
      x.set(index, source);
      EXPECT_IDENTICAL(x, tensor({{398}, {399}}).expand({2, 999}));
    }
  }
  set_num_threads(before);

  // Column-major order would end on 2.
  const Tensor x = zeros(2, {.dtype = int64});
  x.set(tensor({{1, 0}, {0, 1}}), tensor({{1, 3}, {2, 4}}).transpose(0, 1));
  EXPECT_IDENTICAL(x, tensor({3, 4}));
}

TEST(Indexing, OnlyTheLastRepeatHasAGradient) {
  const Tensor values = ones({3, 2}, {.requires_grad = true});
  const Tensor x = zeros({2, 2});
  x.set(tensor({1, 0, -1}), values);
  EXPECT_IDENTICAL(grad(sum(x), values), tensor({{0.0, 0.0}, {1.0, 1.0}, {1.0, 1.0}}));
  const Tensor y = scatter(zeros({2, 2}), 0, tensor({{0, 0}, {0, 1}, {1, 1}}), values);
  EXPECT_IDENTICAL(grad(sum(y), values), tensor({{0.0, 1.0}, {1.0, 0.0}, {1.0, 1.0}}));
}

TEST(Indexing, AProductHasSecondDerivativesAtZero) {
  // y = abc, so the gradient adds up to bc + ac + ab, whose own is (b + c, a + c, a + b).
  for (const double b : {0.0, 3.0}) {
    const Tensor src = tensor({0.0, b, 5.0}, {.requires_grad = true});
    const Tensor y = scatter_reduce(ones(1), 0, tensor({0, 0, 0}), src, ScatterReduction::prod);
    EXPECT_CLOSE(grad(sum(grad(y, src, {.create_graph = true})), src), tensor({b + 5, 5.0, b}));
  }
}

TEST(Indexing, AnExcludedElementTakesNoShareOfATie) {
  const Tensor src = ones(1, {.requires_grad = true});
  const Tensor y =
      scatter_reduce(ones(1), 0, tensor({0}), src, ScatterReduction::amax, {.include_self = false});
  EXPECT_IDENTICAL(grad(y, src), ones(1));
}

TEST(Indexing, SetWritesInPlace) {
  const Tensor x = zeros({2, 3});
  const Tensor row = x[1];
  x.set({tensor({1}), tensor({0, 2})}, tensor({7, 8}));
  EXPECT_IDENTICAL(row, tensor({7.0, 0.0, 8.0}));
}

TEST(Indexing, ATensorMayIndexItself) {
  const Tensor x = tensor({1, 2, 0});
  x.set(x, tensor({0, 1, 2}));
  EXPECT_IDENTICAL(x, tensor({2, 0, 1}));
}

TEST(Indexing, AnRnnFillsItsOutputByIndex) {
  const Tensor weight = tensor(2.0, {.requires_grad = true});
  const Tensor states = ones(4);
  for (int t = 1; t < 4; ++t) states.set(tensor({t}), states[tensor({t - 1})] * weight);
  EXPECT_IDENTICAL(grad(sum(states), weight), tensor(1.0 + 4 + 12));
}

TEST(Indexing, ABadIndexWritesNothing) {
  const Tensor x = zeros({3, 2});
  EXPECT_FAILS(x.set(tensor({0, 1, 3}), 1), IndexError, "set", "index 3", "size 3");
  EXPECT_FAILS(x.set({tensor({0, 1}), tensor({0, -3})}, 1), IndexError, "set", "-3", "size 2");
  EXPECT_FAILS(x.set(tensor({INT64_MIN}), 1), IndexError, "set", "out of range");
  EXPECT_FAILS(x.set(tensor({0, 1}), ones(3)), ShapeError, "set", "[3]", "[2, 2]");
  EXPECT_IDENTICAL(x, zeros({3, 2}));
}

TEST(Indexing, AWriteToAnIndexedCopyThrows) {
  const Tensor x = ones({2, 3});
  EXPECT_FAILS(x[x > 0] += 1, Error, "unnamed copy");
  EXPECT_FAILS(x[tensor({0})][0].zero_(), Error, "unnamed copy");
  EXPECT_FAILS(x[tensor(0)].set(1, 5), Error, "unnamed copy");
  EXPECT_FAILS(diagonal(x[tensor({0, 1})]).zero_(), Error, "unnamed copy");
  const Tensor named = x[x > 0];
  named += 1;
  EXPECT_IDENTICAL(named, full(6, 2.0));
}

TEST(Indexing, SetKeepsToTheRulesForWrites) {
  const Tensor index = tensor({0});
  const Tensor leaf = ones(2, {.requires_grad = true});
  EXPECT_FAILS(leaf.set(index, 0), AutogradError, "set", "leaf");
  const Tensor frozen = ones(2).freeze();
  EXPECT_THROW(frozen.set(index, 0), Error);
  const Tensor saved = exp(leaf);
  saved.set(index, 0);
  EXPECT_FAILS(sum(saved).backward(), AutogradError, "written in place");
}

TEST(Indexing, IndicesMayStayOnTheHost) {
  const Tensor x = ones({3, 2}, {.device = Device::meta()});
  EXPECT_EQ(x[tensor({0, 0, 1, 2})].shape(), Shape(4, 2));
  EXPECT_EQ(x[tensor({true, false, true})].shape(), Shape(2, 2));
  EXPECT_FAILS(ones(3)[tensor({0}).to(Device::meta())], DeviceError, "index", "meta");
}

TEST(Indexing, MistakesAreNamed) {
  const Tensor x = ones({2, 3});
  const Tensor index = zeros({2, 2}, {.dtype = int64});
  EXPECT_FAILS(x[ones(1)], DTypeError, "index", "float32");
  EXPECT_FAILS(x[ones(3) > 0], IndexError, "mask", "[3]", "[2]");
  EXPECT_FAILS((x[{x > 0, 0}]), IndexError, "too many");
  EXPECT_FAILS((x[{ellipsis, ellipsis}]), IndexError, "ellipsis");
  EXPECT_FAILS((x[{tensor({0, 1}), tensor({0, 1, 2})}]), ShapeError, "index", "[2]", "[3]");
  EXPECT_FAILS(x[Slice({}, {}, -1)], IndexError, "step", "flip()");
  EXPECT_FAILS(ones(0)[tensor({0})], IndexError, "size 0");
  EXPECT_FAILS(ones(0).set(tensor({0}), 1), IndexError, "size 0");
  EXPECT_FAILS(index_select(ones({}), 0, tensor({0, 0})), ShapeError, "index_select", "0-d");
  EXPECT_FAILS(gather(x, 1, index - 1), IndexError, "gather", "-1");
  EXPECT_FAILS(gather(x, 1, tensor({0})), ShapeError, "gather", "[1]", "[2, 3]");
  EXPECT_FAILS(gather(x, 1, repeat(index, {2, 1})), ShapeError, "gather", "[4, 2]");
  EXPECT_FAILS(scatter(x, 0, index + 2, 1), IndexError, "scatter", "index 2");
  EXPECT_FAILS(scatter_add(x, 0, index, ones({2, 1})), ShapeError, "scatter_add", "[2, 1]");
  EXPECT_FAILS(masked_fill(x, x > 0, ones(3)), ShapeError, "masked_fill", "0-d");
  EXPECT_FAILS(masked_fill(x.to(int8), x > 0, 300), DTypeError, "masked_fill", "300");
  EXPECT_FAILS(masked_select(x, ones(2) > 0), ShapeError, "masked_select", "[2]");
}

}  // namespace
}  // namespace weft::test
