#include "support/expect.h"

namespace weft::test {
namespace {

TEST(Errors, NameTheShapes) {
  const Tensor x = ones({2, 3});
  EXPECT_FAILS(matmul(ones({64, 400}), ones({256, 120})), ShapeError,
               "matmul: cannot multiply [64, 400] by [256, 120]: inner sizes 400 and 256 differ");
  EXPECT_FAILS(matmul(ones({2, 1, 1}), ones({3, 1, 1})), ShapeError, "matmul", "2", "3");
  EXPECT_FAILS(x + ones(2), ShapeError, "add", "[2, 3]", "[2]");
  EXPECT_FAILS(ones(3).add_(x), ShapeError, "add_", "[2, 3]", "[3]");
  EXPECT_FAILS(x.copy_(ones(2)), ShapeError, "copy_", "[2, 3]", "[2]");
  EXPECT_FAILS(linear(x, ones({4, 5})), ShapeError, "linear", "[2, 3]", "[4, 5]");
  EXPECT_FAILS(linear(x, ones({4, 3}), ones(5)), ShapeError, "linear", "[5]");
  EXPECT_FAILS(x.view({4, -1}), ShapeError, "view", "[2, 3]", "[4, -1]");
  EXPECT_FAILS(x.transpose(0, 1).view(6), ShapeError, "view", "reshape()");
  EXPECT_FAILS(x.expand({4, 3}), ShapeError, "expand", "[2, 3]", "[4, 3]");
  EXPECT_FAILS(x.item<float>(), ShapeError, "item", "[2, 3]");
  EXPECT_FAILS(zeros({2, -1}), ShapeError, "[2, -1]", "negative");
  EXPECT_FAILS(tensor(std::vector{1, 2}, 3), ShapeError, "tensor", "[3]", "2");
  EXPECT_FAILS(amax(ones({2, 0}), 1), ShapeError, "amax", "[2, 0]");
  EXPECT_FAILS(cross_entropy(x, tensor({0, 1, 2})), ShapeError, "cross_entropy", "[2, 3]", "[3]");
  EXPECT_FAILS(index_add(x, 0, tensor({0}), x), ShapeError, "index_add", "[2, 3]", "[1, 3]");
}

TEST(Errors, NameWhatIsWrongWithAWindow) {
  const Tensor x = ones({1, 3, 4, 4});
  const Tensor w = ones({2, 3, 3, 3});
  EXPECT_FAILS(conv2d(x, ones({2, 1, 3, 3})), ShapeError, "conv2d", "3 channels", "takes 1");
  EXPECT_FAILS(conv2d(x, ones({2, 3, 5, 5})), ShapeError, "conv2d", "5 by 5", "4 by 4");
  EXPECT_FAILS(conv2d(x, w, ones(3)), ShapeError, "conv2d", "bias", "[3]");
  EXPECT_FAILS(conv2d(x[0][0], w), ShapeError, "conv2d", "[4, 4]");
  EXPECT_FAILS(conv2d(x, w, {}, {.stride = 0}), ShapeError, "conv2d", "stride");
  EXPECT_FAILS(conv2d(x, w, {}, {.padding = -1}), ShapeError, "conv2d", "padding");
  EXPECT_FAILS(conv2d(x, w, {}, {.groups = 0}), ShapeError, "conv2d", "0 groups");
  EXPECT_FAILS(max_pool2d(x, 5), ShapeError, "max_pool2d", "5 by 5", "4 by 4");
  EXPECT_FAILS(max_pool2d(x, 2, {.padding = 2}), ShapeError, "max_pool2d", "padding");
}

TEST(Errors, SayWhatANewcomerShouldDo) {
  const Tensor x = zeros({5, 2});
  const Tensor images = zeros({1, 8, 8, 3});
  EXPECT_FAILS(gather(x, 1, zeros(5, {.dtype = int64})), ShapeError, "unsqueeze()");
  EXPECT_FAILS(1 - (x > 0), DTypeError, "flip a mask with ~");
  EXPECT_FAILS(x.set(5, 1), IndexError, "set: 5 is out of range");
  EXPECT_FAILS(conv2d(images, zeros({4, 3, 3, 3})), ShapeError, "8 channels", "permute()");
  EXPECT_FAILS(max_pool2d(images, 3, {.padding = Padding::same}), ShapeError, "Padding::same");
  EXPECT_FAILS(interpolate(images[0], {.size = {4, 4}}), ShapeError, "[N, C, H, W]");
}

TEST(Errors, NameTheDTypes) {
  const Tensor x = ones({2, 2});
  const Tensor pixels = ones({1, 1, 2, 2}, {.dtype = uint8});
  EXPECT_FAILS(conv2d(pixels, ones({1, 1, 1, 1})), DTypeError, "conv2d", "uint8", "to_unit_float");
  EXPECT_FAILS(matmul(x, x.to(float64)), DTypeError, "matmul", "float32", "float64");
  EXPECT_FAILS(cross_entropy(x, ones(2)), DTypeError, "cross_entropy", "labels", "float32");
  EXPECT_FAILS(one_hot(x, 2), DTypeError, "one_hot", "float32");
  EXPECT_FAILS(index_select(x, 0, ones(1)), DTypeError, "index_select", "float32");
  EXPECT_FAILS(to_unit_float(x), DTypeError, "to_unit_float", "float32", "uint8");
  EXPECT_FAILS(where(x, x, x), DTypeError, "where", "bool");
  EXPECT_FAILS(pixels.mul_(0.5), DTypeError, "mul_", "uint8");
  EXPECT_FAILS(pixels.fill_(300), DTypeError, "fill_", "300", "uint8");
  EXPECT_FAILS(x.data<double>(), DTypeError, "float32", "float64");
}

TEST(Errors, NameABadLabelOrIndex) {
  const Tensor x = ones({2, 10});
  EXPECT_FAILS(cross_entropy(x, tensor({3, 17})), IndexError, "cross_entropy", "17");
  EXPECT_FAILS(cross_entropy(x, tensor({10, 0})), IndexError, "cross_entropy", "10");
  EXPECT_FAILS(cross_entropy(x, tensor({-1, 0})), IndexError, "cross_entropy", "-1");
  EXPECT_FAILS(one_hot(tensor({0, 5}), 5), IndexError, "one_hot", "5");
  EXPECT_FAILS(one_hot(tensor({-3}), 5), IndexError, "one_hot", "-3");
  EXPECT_FAILS(index_select(x, 0, tensor({2})), IndexError, "index_select", "2");
  EXPECT_FAILS(index_add(x, 0, tensor({0, -7}), x), IndexError, "index_add", "-7");
  EXPECT_FAILS((x[{0, -11}]), IndexError, "-11", "dimension 1", "size 10");
  EXPECT_FAILS((x[{0, 0, 0}]), IndexError, "too many");
  EXPECT_FAILS(x[Slice(0, 2, 0)], IndexError, "step");
  EXPECT_FAILS(x.narrow(1, 8, 3), IndexError, "narrow", "[2, 10]");
}

TEST(Errors, NameABadDimension) {
  const Tensor x = ones({2, 3});
  EXPECT_FAILS(sum(x, 2), IndexError, "sum", "dimension 2", "-2 to 1");
  EXPECT_FAILS(mean(x, {1, -1}), IndexError, "mean", "twice");
  EXPECT_FAILS(argmax(x, -3), IndexError, "argmax", "dimension -3");
  EXPECT_FAILS(log_softmax(x, 2), IndexError, "log_softmax", "dimension 2");
  EXPECT_FAILS(x.transpose(0, 2), IndexError, "transpose", "dimension 2");
  EXPECT_FAILS(x.unsqueeze(3), IndexError, "unsqueeze", "dimension 3");
  EXPECT_FAILS(x.size(2), IndexError, "size", "dimension 2");
  EXPECT_FAILS(x.permute({0}), ShapeError, "permute", "[2, 3]");
  EXPECT_FAILS(ones(std::vector<int64_t>(max_rank, 1)).unsqueeze(0), ShapeError, "at most 12");
}

TEST(Errors, NameTheOpThatGotAnUndefinedTensor) {
  const Tensor none;
  const Tensor x = ones({1, 1, 2, 2});
  EXPECT_FAILS(none.shape(), Error, "shape", "undefined");
  EXPECT_FAILS(relu(none), Error, "relu", "undefined");
  EXPECT_FAILS(x * none, Error, "mul", "undefined");
  EXPECT_FAILS(x.add_(none), Error, "add_", "undefined");
  EXPECT_FAILS(none.add_(x), Error, "add_", "undefined");
  EXPECT_FAILS(x.copy_(none), Error, "copy_", "undefined");
  EXPECT_FAILS(sum(none), Error, "sum", "undefined");
  EXPECT_FAILS(argmax(none), Error, "argmax", "undefined");
  EXPECT_FAILS(softmax(none, 0), Error, "softmax", "undefined");
  EXPECT_FAILS(matmul(x, none), Error, "matmul", "undefined");
  EXPECT_FAILS(linear(x, none), Error, "linear", "undefined");
  EXPECT_FAILS(conv2d(x, none), Error, "conv2d", "undefined");
  EXPECT_FAILS(max_pool2d(none, 2), Error, "max_pool2d", "undefined");
  EXPECT_FAILS(cross_entropy(x, none), Error, "cross_entropy", "undefined");
  EXPECT_FAILS(none.backward(), Error, "backward", "undefined");
}

}  // namespace
}  // namespace weft::test
