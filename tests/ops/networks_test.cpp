// The network ops' errors, and faults that other libraries have shipped in them.

#include <cmath>

#include "support/expect.h"

namespace weft::test {
namespace {

TEST(NetworkFaults, SamePaddingPassesTheGradientBack) {
  const Tensor x = ones({1, 1, 4}, {.requires_grad = true});
  sum(conv1d(x, tensor({{{1.0, 10.0, 100.0}}}), {}, {.padding = Padding::same})).backward();
  EXPECT_IDENTICAL(x.grad(), tensor({{{11.0, 111.0, 111.0, 110.0}}}));
}

TEST(NetworkFaults, TransposedConvolutionCoversTheWholeBatch) {
  const Tensor x = tensor({2.0, 3.0}).view({2, 1, 1, 1});
  EXPECT_IDENTICAL(conv_transpose2d(x, tensor({{{{1.0, 4.0}}}}), {}, {.stride = 2}),
                   tensor({{{{2.0, 8.0}}}, {{{3.0, 12.0}}}}));
}

TEST(NetworkFaults, CeilModeDropsAWindowThatStartsInThePadding) {
  const Tensor x = arange(8.0).view({1, 1, 8});
  EXPECT_IDENTICAL(max_pool1d(x, 3, {.padding = 1, .ceil_mode = true}),
                   tensor({{{1.0, 4.0, 7.0}}}));
  EXPECT_CLOSE(avg_pool1d(x, 3, {.padding = 1, .ceil_mode = true, .count_include_pad = false}),
               tensor({{{0.5, 3.0, 6.0}}}));
}

TEST(NetworkFaults, UpsamplingAddsToTheGradientOfOtherUses) {
  const Tensor x = ones({1, 1, 2}, {.requires_grad = true});
  (sum(5 * x) + sum(interpolate(x, {.scale_factor = 3})) + sum(7 * x)).backward();
  EXPECT_IDENTICAL(x.grad(), tensor({{{15.0, 15.0}}}));
}

TEST(NetworkFaults, HalfTypesSumInFloat32) {
  for (const DType dtype : {float16, bfloat16}) {
    // The sum of a window overflows float16, and its count is more than bfloat16 can reach by ones.
    const Tensor x = full({1, 1, 32, 32}, 256, {.dtype = dtype});
    EXPECT_IDENTICAL(avg_pool2d(x, 32), full({1, 1, 1, 1}, 256, {.dtype = dtype}));
    EXPECT_IDENTICAL(adaptive_avg_pool2d(x, {1, 3}), full({1, 1, 1, 3}, 256, {.dtype = dtype}));
    EXPECT_IDENTICAL(adaptive_avg_pool2d(x, 1), full({1, 1, 1, 1}, 256, {.dtype = dtype}));

    const Tensor one_large = tensor({512, 0, 0, 0, 0, 0, 0, 0}, {.dtype = dtype});
    EXPECT_IDENTICAL(mse_loss(one_large, zeros_like(one_large)), tensor(32768, {.dtype = dtype}));

    const Tensor pixel = ones({1, 1, 1}, {.dtype = dtype, .requires_grad = true});
    sum(interpolate(pixel, {.size = 4096})).backward();
    EXPECT_EQ(pixel.grad().item<float>(), 4096);
    const Tensor table = ones({1, 1}, {.dtype = dtype, .requires_grad = true});
    sum(embedding(zeros(4096, {.dtype = int64}), table)).backward();
    EXPECT_EQ(table.grad().item<float>(), 4096);
  }
}

TEST(NetworkFaults, AnOutcomeThatNeverHappensAddsNoDivergence) {
  const Tensor x = tensor({-1.0, -2.0}, {.requires_grad = true});
  const Tensor loss = kl_div(x, tensor({0.0, 1.0}), {.reduction = Reduction::sum});
  loss.backward();
  EXPECT_IDENTICAL(loss, tensor(2.0));
  EXPECT_CLOSE(x.grad(), tensor({0.0, -1.0}));
}

TEST(Interpolate, GivesACopyEvenAtTheSameSize) {
  const Tensor x = ones({1, 1, 2});
  const Tensor y = interpolate(x, {.size = 2});
  y.zero_();
  EXPECT_IDENTICAL(x, ones({1, 1, 2}));
}

TEST(Interpolate, GivesATensorOfItsOwnAtTheSameSize) {
  const Tensor x = ones({1, 1, 2}, {.dtype = float16});
  const Tensor y = interpolate(x, {.size = 2, .mode = InterpolateMode::linear}).add_(1);
  EXPECT_IDENTICAL(y, full({1, 1, 2}, 2, {.dtype = float16}));
  EXPECT_IDENTICAL(x, ones({1, 1, 2}, {.dtype = float16}));
}

TEST(Dropout, KeepsTheRightShareAndScalesItAndItsGradient) {
  Generator generator(3);
  const Tensor x = full(40000, 3.0, {.requires_grad = true});
  const Tensor y = dropout(x, {.p = 0.25, .generator = &generator});
  sum(y).backward();
  EXPECT_NEAR(mean((y == 0).to(float32)).item<double>(), 0.25, 0.01);
  EXPECT_CLOSE(y, where(y == 0, 0.0, 4.0));
  EXPECT_CLOSE(x.grad(), y / 3);

  Generator again(3);
  EXPECT_IDENTICAL(dropout(x.to(Device::cuda()), {.p = 0.25, .generator = &again}), y);
}

TEST(NetworkErrors, WindowsSpeakInTheCallersTerms) {
  const Tensor x = ones({1, 2, 4});
  const Tensor w = ones({2, 2, 3});
  EXPECT_FAILS(conv1d(x, ones({2, 3, 1})), ShapeError, "conv1d", "[1, 2, 4]", "[2, 3, 1]");
  EXPECT_FAILS(conv1d(x, ones({2, 2, 5})), ShapeError, "kernel of 5 ", "length of 4");
  EXPECT_FAILS(conv1d(x, ones({2, 2, 1, 1})), ShapeError, "length]");
  EXPECT_FAILS(conv1d(x, w, {}, {.stride = 2, .padding = Padding::same}), ShapeError,
               "stride of 1");
  EXPECT_FAILS(conv_transpose1d(x, ones({3, 2, 1})), ShapeError, "conv_transpose1d", "takes 3");
  EXPECT_FAILS(conv_transpose1d(x, w, ones(3)), ShapeError, "bias", "[2]");
  EXPECT_FAILS(conv_transpose1d(x, w, {}, {.output_padding = 1}), ShapeError, "output_padding 1");
  EXPECT_FAILS(conv_transpose1d(x, w, {}, {.padding = 3}), ShapeError, "padding 3");
  EXPECT_FAILS(max_pool1d(ones(4), 2), ShapeError, "max_pool1d", "[N, C, L]");
  EXPECT_FAILS(avg_pool1d(x, 2, {.padding = 2}), ShapeError, "avg_pool1d", "half");
  EXPECT_FAILS(avg_pool2d(x, 1, {.divisor_override = 0}), Error, "divisor_override");
  EXPECT_FAILS(avg_pool2d(x.to(int64), 1), DTypeError, "avg_pool2d", "int64");
  EXPECT_FAILS(adaptive_avg_pool2d(x, {2, 0}), ShapeError, "output size is 2 by 0");
  EXPECT_FAILS(adaptive_max_pool1d(ones({2, 0}), 1), ShapeError, "adaptive_max_pool1d", "empty");
}

TEST(NetworkErrors, Interpolate) {
  const Tensor x = ones({1, 2, 4});
  EXPECT_FAILS(interpolate(x, {}), Error, "neither");
  EXPECT_FAILS(interpolate(x, {.size = 2, .scale_factor = 2}), Error, "both");
  EXPECT_FAILS(interpolate(x, {.size = {2, 2}}), ShapeError, "2 sizes", "[1, 2, 4]");
  EXPECT_FAILS(interpolate(x, {.scale_factor = 0.1}), ShapeError, "size of 0");
  EXPECT_FAILS(interpolate(x, {.scale_factor = NAN}), ShapeError, "nan");
  EXPECT_FAILS(interpolate(x, {.size = 2, .mode = InterpolateMode::bilinear}), ShapeError,
               "::linear");
  EXPECT_FAILS(interpolate(x, {.size = 2, .align_corners = true}), Error, "align_corners");
  EXPECT_FAILS(interpolate(x[0], {.size = 2}), ShapeError, "[2, 4]");
}

TEST(NetworkErrors, EmbeddingsAndDropout) {
  const Tensor x = ones({3, 4});
  EXPECT_FAILS(embedding(tensor({3}), x), IndexError, "embedding", "3");
  EXPECT_FAILS(embedding(tensor({-1}), x), IndexError, "embedding", "-1");
  EXPECT_FAILS(embedding(x, x), DTypeError, "embedding", "float32");
  EXPECT_FAILS(embedding(tensor({0}), x, {.padding_idx = -4}), IndexError, "padding_idx -4");
  EXPECT_FAILS(rotary_embedding(ones({4, 3})), ShapeError, "rotary_embedding", "even");
  EXPECT_FAILS(rotary_embedding(x, {.positions = arange(4)}), ShapeError, "positions", "L = 3");
  EXPECT_FAILS(rotary_embedding(x, x, x), ShapeError, "cos is [3, 4]", "[3, 2]");
  EXPECT_FAILS(dropout(x, {.p = NAN}), Error, "dropout", "from 0 to 1");
}

TEST(NetworkErrors, ALabelOutOfRangeIsAnIndexErrorOnEveryPath) {
  const Tensor x = ones({2, 3});
  for (const int64_t label : {3, -1, -100}) {
    const Tensor labels = tensor({int64_t{0}, label});
    const std::string named = std::to_string(label);
    for (const Reduction reduction : {Reduction::mean, Reduction::sum, Reduction::none}) {
      EXPECT_FAILS(cross_entropy(x, labels, {.ignore_index = 9, .reduction = reduction}),
                   IndexError, "cross_entropy", named);
      EXPECT_FAILS(
          nll_loss(x, labels, {.weight = ones(3), .ignore_index = 9, .reduction = reduction}),
          IndexError, "nll_loss", named);
    }
  }
}

TEST(NetworkErrors, Losses) {
  const Tensor x = ones({2, 3});
  const Tensor labels = tensor({0, 1});
  EXPECT_FAILS(cross_entropy(x, labels, {.weight = ones(2)}), ShapeError, "weight", "3 classes");
  EXPECT_FAILS(cross_entropy(x, labels, {.label_smoothing = 2}), Error, "label_smoothing");
  EXPECT_FAILS(cross_entropy(x, one_hot(labels, 3)), DTypeError, "int64", "to(float32)");
  EXPECT_FAILS(cross_entropy(x, x, {.ignore_index = 0}), Error, "ignore_index");
  EXPECT_FAILS(mse_loss(ones({2, 1}), ones(2)), ShapeError, "mse_loss", "[2, 1]", "[2]");
  EXPECT_FAILS(l1_loss(ones(2), ones({2, 1})), ShapeError, "l1_loss");
  EXPECT_FAILS(mse_loss(x, x, {.reduction = Reduction::batchmean}), Error, "kl_div alone");
  EXPECT_FAILS(huber_loss(x, x, {.delta = 0}), Error, "delta");
  EXPECT_FAILS(smooth_l1_loss(x, x, {.beta = -1}), Error, "beta");
  EXPECT_FAILS(binary_cross_entropy(2 * x, x), Error, "holds 2", "with_logits");
  EXPECT_FAILS(binary_cross_entropy(x, -x), Error, "target holds -1");
  EXPECT_FAILS(binary_cross_entropy_with_logits(x, x, {.pos_weight = ones(2)}), ShapeError,
               "pos_weight");
}

TEST(AdaptiveAvgPool, OfEqualWholeNumbersIsExact) {
  EXPECT_IDENTICAL(adaptive_avg_pool1d(full({1, 2, 16'000}, 255.0), 3), full({1, 2, 3}, 255.0));
  EXPECT_IDENTICAL(adaptive_avg_pool2d(ones({1, 2, 100, 500}), 3), ones({1, 2, 3, 3}));
}

}  // namespace
}  // namespace weft::test
