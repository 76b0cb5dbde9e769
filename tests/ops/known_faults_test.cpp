#include <cmath>

#include "support/expect.h"

namespace weft::test {
namespace {

// Kinds of fault that other tensor libraries have shipped. The values are PyTorch's.

Tensor counting(double first, const Shape& shape) {
  return (arange(ones(shape).numel()) + first).view(shape);
}

TEST(KnownFaults, MatmulOfAnExpandedBatch) {
  EXPECT_IDENTICAL(
      matmul(counting(1, {1, 2, 2}).expand({3, 2, 2}), counting(0, {3, 2, 2})),
      tensor({{{4, 7}, {8, 15}}, {{16, 19}, {36, 43}}, {{28, 31}, {64, 71}}}).to(float32));
}

TEST(KnownFaults, SumOfAPermutedSlice) {
  EXPECT_IDENTICAL(sum(counting(0, {4, 5})[{Slice(0, 3), Slice(1, 3)}].transpose(0, 1)),
                   tensor(39.0));
}

TEST(KnownFaults, SumOverAnEmptyAxisAndAnother) {
  EXPECT_IDENTICAL(sum(ones({2, 0, 3}), {1, 2}, {.keepdim = true}), zeros({2, 1, 1}));
}

TEST(KnownFaults, ZeroDimensionsTakeADim) {
  EXPECT_IDENTICAL(softmax(tensor(-7.0), 0), tensor(1.0));
  EXPECT_IDENTICAL(sum(tensor(-7.0), -1), tensor(-7.0));
}

TEST(KnownFaults, ArgmaxAndReluKeepNaN) {
  for (const DType dtype : {float16, bfloat16, float32, float64}) {
    const Tensor x = arange(37, {.dtype = dtype});
    x[Slice(19, {}, 16)].fill_(NAN);
    EXPECT_EQ(argmax(x).item<int>(), 19);
    EXPECT_EQ(argmin(x).item<int>(), 19);
    EXPECT_TRUE(std::isnan(amax(x).item<float>()));
    EXPECT_IDENTICAL(relu(tensor({-3, NAN, 4}).to(dtype)), tensor({0, NAN, 4}).to(dtype));
  }
}

TEST(KnownFaults, HalfSumsDoNotStallOrOverflow) {
  EXPECT_IDENTICAL(sum(ones({3000, 3}, {.dtype = float16}), 0), full(3, 3000, {.dtype = float16}));
  EXPECT_EQ(mean(full(400, 500, {.dtype = float16})).item<float>(), 500);
  EXPECT_EQ(softmax(zeros(1024, {.dtype = bfloat16}), 0)[0].item<float>(), 0x1p-10F);

  const Tensor row = ones({1, 1024}, {.dtype = bfloat16});
  EXPECT_EQ(linear(row, row).item<float>(), 1024);
  EXPECT_EQ(conv2d(row.view({1, 1, 32, 32}), row.view({1, 1, 32, 32})).item<float>(), 1024);
}

TEST(KnownFaults, RepeatedIndicesAddTheirGradients) {
  const Tensor x = zeros(3, {.requires_grad = true});
  const Tensor y = sum(index_select(x, 0, tensor({2, 0, 2, 2})) * tensor({1, 10, 100, 1000}));
  EXPECT_IDENTICAL(grad(y, x), tensor({10.0, 0.0, 1101.0}));
}

TEST(KnownFaults, AGradientIsNotOverwrittenByALaterOne) {
  const Tensor x = ones({1, 1, 2}, {.requires_grad = true});
  const Tensor y = sum(5 * x) + sum(x.expand({3, 1, 2})) + sum(max_pool2d(x, 1)) + sum(7 * x);
  EXPECT_IDENTICAL(grad(y, x), full({1, 1, 2}, 16.0));
}

TEST(KnownFaults, LogSoftmaxBackward) {
  const Tensor x = zeros(4, {.requires_grad = true});
  EXPECT_CLOSE(grad(sum(log_softmax(x, 0) * tensor({1, 2, 3, 6})), x),
               tensor({-2.0, -1.0, 0.0, 3.0}));
}

TEST(KnownFaults, GroupedStridedConvolutionGradient) {
  const Tensor x = ones({1, 2, 3, 4}, {.requires_grad = true});
  const Tensor y = conv2d(x, counting(1, {2, 1, 2, 2}), {}, {.stride = 2, .groups = 2});
  EXPECT_IDENTICAL(grad(sum(y), x), tensor({{{{1, 2, 1, 2}, {3, 4, 3, 4}, {0, 0, 0, 0}},
                                             {{5, 6, 5, 6}, {7, 8, 7, 8}, {0, 0, 0, 0}}}})
                                        .to(float32));
}

TEST(KnownFaults, ConvolutionGradientReachesBothEdges) {
  const Tensor x = ones({1, 1, 1, 9}, {.requires_grad = true});
  const Tensor strided = conv2d(x, counting(1, {1, 1, 1, 2}), {}, {.stride = 3});
  EXPECT_EQ(grad(sum(strided), x).to_vector<float>(),
            (std::vector<float>{1, 2, 0, 1, 2, 0, 1, 2, 0}));

  const Tensor y = ones({1, 1, 1, 4}, {.requires_grad = true});
  const Tensor same = conv2d(y, tensor({{{{1.0, 10.0, 100.0}}}}), {}, {.padding = {0, 1}});
  EXPECT_EQ(grad(sum(same), y).to_vector<float>(), (std::vector<float>{11, 111, 111, 110}));
}

TEST(KnownFaults, CeilModeDropsAWindowWhollyInThePadding) {
  const Tensor y =
      max_pool2d(counting(0, {1, 1, 8}), {1, 3}, {.padding = {0, 1}, .ceil_mode = true});
  EXPECT_IDENTICAL(y, tensor({{{1.0, 4.0, 7.0}}}));
}

TEST(KnownFaults, TheLowestIntegerWraps) {
  const Tensor x = tensor({INT64_MIN, 6});
  EXPECT_IDENTICAL(-x, tensor({INT64_MIN, -6}));
  EXPECT_IDENTICAL(x / -1, tensor({0x1p63, -6.0}));
}

// Only the pages that are written take memory, so these views are cheap.
TEST(KnownFaults, OffsetsBeyond32Bits) {
  const Tensor x = empty({3, int64_t{1} << 30}, {.dtype = float16}).narrow(1, 0, 5);
  x.zero_();
  x[2].fill_(1);
  EXPECT_IDENTICAL(argmax(x, 0), full(5, 2));
  EXPECT_IDENTICAL(sum(x + x, 1), tensor({0, 0, 10}).to(float16));
  EXPECT_IDENTICAL(matmul(x, ones(5, {.dtype = float16})), tensor({0, 0, 5}).to(float16));
}

TEST(KnownFaults, WritesThatReadTheirOwnDestination) {
  const Tensor square = counting(1, {3, 3});
  square += square.transpose(0, 1);
  EXPECT_IDENTICAL(square, tensor({{2, 6, 10}, {6, 10, 14}, {10, 14, 18}}).to(float32));

  const Tensor rows = counting(10, {2, 4});
  rows.set({Slice(), Slice(1)}, rows[{Slice(), Slice({}, -1)}]);
  EXPECT_IDENTICAL(rows, tensor({{10, 10, 11, 12}, {14, 14, 15, 16}}).to(float32));
}

}  // namespace
}  // namespace weft::test
