#include "support/expect.h"

namespace weft::test {
namespace {

Tensor channels_last(const Shape& shape) {
  return ones(shape).contiguous(MemoryFormat::channels_last);
}

TEST(KnownFaults, CatAfterAConstant) {
  const Tensor x = ones(2, {.requires_grad = true});
  EXPECT_IDENTICAL(grad(sum(cat({ones(3), x}) * arange(5.0)), x), tensor({3.0, 4.0}));
}

TEST(KnownFaults, CatOfOverlappingColumns) {
  const Tensor x = arange(10.0, 18.0).view({2, 4});
  EXPECT_IDENTICAL(cat({x[{Slice(), Slice(0, 1)}], x[{Slice(), Slice(0, -1)}]}, 1),
                   tensor({{10.0, 10.0, 11.0, 12.0}, {14.0, 14.0, 15.0, 16.0}}));
}

TEST(Shapes, ImagesStayChannelsLast) {
  const Tensor image = channels_last({2, 3, 4, 5});
  for (const Tensor& y :
       {cat({image, image}), cat({image, ones({2, 1, 4, 5})}, 1), cat(chunk(image, 2, 2), 2),
        pad(image, {1, 1}), pad(image, {1, 1}, {.mode = PadMode::reflect}), roll(image, 1, 2),
        flip(image, 3)}) {
    EXPECT_TRUE(y.is_contiguous(MemoryFormat::channels_last)) << y.strides();
  }
  EXPECT_TRUE(cat({image, ones({2, 3, 4, 5})}).is_contiguous());
}

TEST(Shapes, CopiesNeverShareTheirInput) {
  const Tensor x = ones({2, 3});
  for (const Tensor& y : {cat({x}), repeat(x, {1, 1}), repeat_interleave(x, 1, 0), flip(x, {}),
                          roll(x, 0), pad(x, {0, 0}), pad(x, {0, -1})}) {
    y.zero_();
  }
  EXPECT_IDENTICAL(x, ones({2, 3}));
}

TEST(NoWriteIsLost, AConversionThatCopiesRefusesOne) {
  const Tensor x = zeros({1, 2, 3, 2}).transpose(2, 3);
  EXPECT_FAILS(x.contiguous() += 1, Error, "add_", "unnamed copy");
  EXPECT_FAILS(x.contiguous(MemoryFormat::channels_last).zero_(), Error, "unnamed copy");
  EXPECT_FAILS(x.to(float64) += 1, Error, "unnamed copy");
  EXPECT_FAILS(x.to(Device::meta()).clamp_(0), Error, "clamp_", "unnamed copy");
  EXPECT_FAILS(x.detach().to(Device::meta(), float16)[0].lerp_(x, 1), Error, "unnamed copy");
  EXPECT_FAILS(x[0].to(float64).contiguous().set(0, 1), Error, "unnamed copy");
  EXPECT_FAILS(x[x == 0].to(float32).fill_(1), Error, "unnamed copy");
  EXPECT_FAILS(x[x == 0].detach().mul_(0), Error, "unnamed copy");

  x.to(float32) += 1;
  EXPECT_IDENTICAL(x, ones({1, 2, 2, 3}));
  const Tensor named = x.to(float64);
  named += 1;
  EXPECT_IDENTICAL(named, full({1, 2, 2, 3}, 2, {.dtype = float64}));
}

TEST(NoWriteIsLost, ANewResultTakesOneEvenIfItWasConverted) {
  const Tensor x = zeros({2, 2}, {.dtype = float16, .requires_grad = true});
  const Tensor wanted = ones({2, 2}, {.dtype = float16});
  EXPECT_IDENTICAL(zeros({2, 2}).transpose(0, 1).contiguous().to(float16).add_(1), wanted);
  EXPECT_IDENTICAL(exp(zeros({2, 2}, {.requires_grad = true})).to(float16).mul_(1), wanted);
  EXPECT_IDENTICAL(tensor(std::vector<int>(4), {2, 2}, {.dtype = float16}).add_(1), wanted);
  EXPECT_IDENTICAL(tril(zeros({2, 2}), {.dtype = float16}).add_(1), wanted);
  EXPECT_IDENTICAL(layer_norm(x, 2).add_(1), wanted);
  EXPECT_IDENTICAL(stddev(x, 0).add_(1), wanted[0]);
}

TEST(Shapes, PiecesShareOneStepOfBackward) {
  // With a step for each piece, the gradient would be a sum of 3000 tensors of its own size,
  // and a sum loses the sign of zero.
  const Tensor x = ones({3000, 2}, {.requires_grad = true});
  const Tensor negative_zeros = full({3000, 2}, -0.0);
  for (const Tensor& y : {stack(unbind(x)), cat(split(x, 1)), cat(chunk(x, 3000))}) {
    EXPECT_IDENTICAL(grad(y, x, {.grad_outputs = {negative_zeros}}), negative_zeros);
  }
}

TEST(Shapes, PiecesGiveBackAGradientInTheOrderOfTheWhole) {
  const Tensor x = arange(120.0).view({4, 5, 6}).requires_grad_();
  for (const Dims& order : {Dims{1, 0, 2}, Dims{2, 0, 1}, Dims{1, 2, 0}}) {
    for (int dim = 0; dim < 3; ++dim) {
      const Tensor whole = x.permute(order);
      const std::vector<Tensor> pieces = chunk(whole, 2, dim);
      const Tensor g = grad(pieces, whole, {.grad_outputs = {pieces[0] * 2, pieces[1] * 2}});
      EXPECT_IDENTICAL(g, whole * 2);
      EXPECT_EQ(g.strides(), whole.strides());
    }
  }
}

TEST(Shapes, WritesToPiecesAndDiagonalsAreTracked) {
  const Tensor leaf = ones({2, 2}, {.requires_grad = true});
  const Tensor x = leaf.clone();
  const std::vector<Tensor> rows = unbind(x);
  rows[0] *= 3;
  diagonal(x) *= 2;
  EXPECT_IDENTICAL(x, tensor({{6.0, 3.0}, {1.0, 2.0}}));
  EXPECT_IDENTICAL(grad(sum(rows[0]) + 10 * sum(rows[1]), leaf),
                   tensor({{6.0, 3.0}, {10.0, 20.0}}));
}

TEST(Shapes, MorePiecesThanMemoryHoldsAreRefused) {
  EXPECT_FAILS(chunk(zeros(0), INT64_MAX), ShapeError, "chunk", "pieces");
  EXPECT_FAILS(split(zeros(1).expand(int64_t{1} << 50), 1), ShapeError, "split", "pieces");
  EXPECT_FAILS(unbind(zeros({int64_t{1} << 50, 0})), ShapeError, "unbind", "pieces");
}

TEST(Shapes, AnEmptyDimensionUnbindsToNothing) {
  EXPECT_TRUE(unbind(ones({0, 3}, {.requires_grad = true})).empty());
}

TEST(Shapes, MistakesAreNamed) {
  const Tensor x = ones({2, 3});
  EXPECT_FAILS(cat({}), ShapeError, "cat", "no tensors");
  EXPECT_FAILS(cat({x, ones({2, 4})}), ShapeError, "cat", "tensor 1", "[2, 4]", "[2, 3]");
  EXPECT_FAILS(cat({ones({}), ones({})}), ShapeError, "cat", "stack()");
  EXPECT_FAILS(cat({x, Tensor()}), Error, "cat", "undefined");
  EXPECT_FAILS(cat({x, x.to(Device::meta())}), DeviceError, "cat", "meta");
  EXPECT_FAILS(stack({x, ones(3)}), ShapeError, "stack", "[3]", "[2, 3]");
  EXPECT_FAILS(split(x, 0), ShapeError, "split", "0");
  EXPECT_FAILS(split(x, {1, 1}, 1), ShapeError, "split", "less", "3 entries");
  EXPECT_FAILS(split(x, {INT64_MAX, INT64_MAX, 4}), ShapeError, "split", "more");
  EXPECT_FAILS(split(x, {3, -1}), ShapeError, "split", "-1");
  EXPECT_FAILS(chunk(x, 0), ShapeError, "chunk", "0");
  EXPECT_FAILS(unbind(ones({})), ShapeError, "unbind", "0-d");
  EXPECT_FAILS(diagonal(x, 0, 1, -1), IndexError, "diagonal", "same dimension");
  EXPECT_FAILS(repeat(x, 2), ShapeError, "repeat", "[2]", "[2, 3]");
  EXPECT_FAILS(repeat(x, {1, -1}), ShapeError, "repeat", "-1");
  EXPECT_FAILS(repeat(x, {1, INT64_MAX}), ShapeError, "more elements");
  EXPECT_FAILS(repeat_interleave(x, tensor({1, -2}), 0), ShapeError, "repeat_interleave", "-2");
  EXPECT_FAILS(repeat_interleave(x, tensor({1, 2}), 1), ShapeError, "repeat_interleave", "[3]");
  EXPECT_FAILS(repeat_interleave(x, 2, {.output_size = 1}), ShapeError, "output_size", "12");
  EXPECT_FAILS(repeat_interleave(x, 1.5), DTypeError, "repeat_interleave");
  EXPECT_FAILS(flip(x, {0, -2}), IndexError, "flip", "twice");
  EXPECT_FAILS(roll(x, {1, 1}), ShapeError, "roll", "[1, 1]");
}

TEST(Shapes, PaddingMistakesAreNamed) {
  const Tensor x = ones({2, 3});
  EXPECT_FAILS(pad(x, {1}), ShapeError, "pad", "pair");
  EXPECT_FAILS(pad(x, {-2, -2}), ShapeError, "pad", "crops");
  EXPECT_FAILS(pad(x, {INT64_MAX, 1}), ShapeError, "pad", "large");
  EXPECT_FAILS(pad(x, {3, 0}, {.mode = PadMode::reflect}), ShapeError, "pad", "reflection");
  EXPECT_FAILS(pad(x, {-1, 3}, {.mode = PadMode::circular}), ShapeError, "pad", "once");
  EXPECT_FAILS(pad(ones(0), {1, 1}, {.mode = PadMode::replicate}), ShapeError, "pad", "edge");
  EXPECT_FAILS(pad(x, {1, 1}, {.mode = PadMode::reflect, .value = 2}), Error, "pad", "value");
  EXPECT_FAILS(pad(x.to(int8), {1, 1}, {.value = 300}), DTypeError, "pad", "300");
}

}  // namespace
}  // namespace weft::test
