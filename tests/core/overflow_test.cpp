// Sizes that 64 bits cannot hold. Most are chosen so that they would wrap around to a small one.

#include "support/expect.h"

#define EXPECT_TOO_LARGE(statement) EXPECT_FAILS(statement, ShapeError, "memory")

namespace weft::test {
namespace {

constexpr int64_t two_to(int power) { return int64_t{1} << power; }
/// Its square wraps to 0.
constexpr int64_t big = two_to(32);

/// A tensor of any size, on one element.
Tensor vast(const Shape& shape, DType dtype = float32) {
  return ones({}, {.dtype = dtype}).expand(shape);
}

class Overflow : public testing::TestWithParam<Device> {
  DeviceScope scope_{GetParam()};
};

INSTANTIATE_TEST_SUITE_P(On, Overflow, testing::Values(Device::cpu(), Device::meta()),
                         testing::PrintToStringParamName());

TEST_P(Overflow, InCreation) {
  for (const Shape& shape : {Shape{big, big}, Shape{INT64_MAX}, Shape{two_to(62)},
                             Shape{0, big, big}, Shape{3, 6148914691236517206}}) {
    EXPECT_TOO_LARGE(empty(shape));
    EXPECT_TOO_LARGE(full(shape, 1));
    EXPECT_TOO_LARGE(randn(shape));
    EXPECT_TOO_LARGE(randint(2, shape));
    EXPECT_TOO_LARGE(tensor(std::vector<float>(), shape));
  }
  EXPECT_FAILS(zeros({2, -1}), ShapeError, "zeros", "[2, -1]", "0 or more");
  EXPECT_FAILS(rand({big, big}), ShapeError, "rand", "smaller");
  EXPECT_TOO_LARGE(eye(big));
  EXPECT_TOO_LARGE(diag(vast(big)));
  EXPECT_TOO_LARGE(meshgrid({vast(big), vast(big)}));
  EXPECT_TOO_LARGE(randperm(two_to(61)));
  EXPECT_TOO_LARGE(linspace(0, 1, two_to(62)));
  EXPECT_TOO_LARGE(arange(two_to(61)));
  EXPECT_FAILS(arange(INT64_MIN, INT64_MAX), Error, "arange");
  EXPECT_FAILS(arange(0, 1, 1e-300), Error, "arange");
  EXPECT_TOO_LARGE(one_hot(zeros(4, {.dtype = int64}), two_to(62)));
  EXPECT_TOO_LARGE(multinomial(ones({4, 2}), two_to(62), {.replacement = true}));
}

TEST_P(Overflow, InViewsAndCopies) {
  EXPECT_TOO_LARGE(vast({big, big}));
  EXPECT_TOO_LARGE(ones(0).view({big, big}));
  EXPECT_TOO_LARGE(ones(2).reshape({3, 6148914691236517206}));
  EXPECT_FAILS(ones(4).narrow(0, 2, INT64_MAX), IndexError, "narrow");
  EXPECT_FAILS(split(ones(4), {INT64_MAX, INT64_MAX, 6}), ShapeError, "split");
  EXPECT_TOO_LARGE(repeat(ones(4), two_to(62)));
  EXPECT_TOO_LARGE(repeat(ones({4, 4}), {two_to(60), 1}));
  EXPECT_TOO_LARGE(repeat_interleave(ones(4), two_to(62)));
  EXPECT_TOO_LARGE(cat(std::vector(32, vast(two_to(59)))));
  EXPECT_TOO_LARGE(stack(std::vector(32, vast(two_to(59)))));
  EXPECT_TOO_LARGE(pad(ones({1, 1}), {0, big - 1, 0, big - 1}));
  EXPECT_FAILS(pad(ones(4), {INT64_MAX, INT64_MAX}), ShapeError, "pad");
}

TEST_P(Overflow, InTheResultsOfOps) {
  EXPECT_TOO_LARGE(vast({big, 1}) + vast(big));
  EXPECT_TOO_LARGE(where(vast({big, 1}, bool_), vast(big), 0));
  EXPECT_TOO_LARGE(matmul(vast({big, 1}), vast({1, big})));
  EXPECT_TOO_LARGE(matmul(vast({big, 1, 1, 1}), vast({big, 1, 1})));
  EXPECT_TOO_LARGE(linear(vast({big, 1}), vast({big, 1})));
  EXPECT_TOO_LARGE(outer(vast(big), vast(big)));
  EXPECT_TOO_LARGE(einsum("i,j->ij", vast(big), vast(big)));
  EXPECT_TOO_LARGE(cdist(vast({big, 1}), vast({big, 1})));
  EXPECT_TOO_LARGE(index_select(vast({1, big}), 0, vast(big, int64)));
  EXPECT_TOO_LARGE(embedding(vast(big, int64), vast({1, big})));
  EXPECT_TOO_LARGE((ones({1, 1})[{vast({big, 1}, int64), vast(big, int64)}]));
  EXPECT_TOO_LARGE(
      scaled_dot_product_attention(vast({1, 1, big, 1}), ones({1, 1, 1, 1}), vast({1, 1, 1, big})));
}

TEST_P(Overflow, InImages) {
  const Tensor pixel = ones({1, 1, 1, 1});
  EXPECT_TOO_LARGE(conv2d(pixel, pixel, {}, {.padding = INT32_MAX}));
  EXPECT_TOO_LARGE(conv2d(pixel, pixel, {}, {.stride = INT32_MAX, .padding = INT32_MAX}));
  EXPECT_TOO_LARGE(conv2d(vast({big, 1, 1, 1}), vast({big, 1, 1, 1})));
  EXPECT_FAILS(conv2d(pixel, pixel, {}, {.padding = INT64_MAX}), ShapeError, "padding");
  EXPECT_FAILS(conv2d(pixel, ones({1, 1, 5, 5}), {}, {.dilation = two_to(62)}), ShapeError,
               "dilation");
  EXPECT_TOO_LARGE(conv_transpose2d(ones({1, 1, 5, 5}), pixel, {}, {.stride = two_to(30)}));
  EXPECT_FAILS(
      conv_transpose1d(vast({1, 1, two_to(34) + 1}), ones({1, 1, 1}), {}, {.stride = two_to(30)}),
      ShapeError, "size of x");
  EXPECT_FAILS(max_pool2d(pixel, INT64_MAX, {.padding = two_to(61)}), ShapeError, "kernel");
  EXPECT_FAILS(avg_pool2d(pixel, 1, {.stride = INT64_MAX, .ceil_mode = true}), ShapeError,
               "stride");
  EXPECT_TOO_LARGE(adaptive_avg_pool2d(vast({16, 1, 1, 1}), two_to(30)));
  EXPECT_TOO_LARGE(adaptive_max_pool2d(vast({16, 1, 1, 1}), two_to(30)));
  EXPECT_TOO_LARGE(interpolate(vast({two_to(40), 1, 1}), {.size = two_to(24)}));
  EXPECT_TOO_LARGE(interpolate(pixel, {.size = {two_to(30), two_to(30)}}));
  EXPECT_FAILS(interpolate(pixel, {.scale_factor = 1e300}), ShapeError, "interpolate");
}

TEST_P(Overflow, InModules) {
  EXPECT_TOO_LARGE(nn::Linear(big, big));
  EXPECT_TOO_LARGE(nn::Conv2d(1, 1, big));
  EXPECT_TOO_LARGE(nn::Embedding(big, big));
  EXPECT_TOO_LARGE(nn::LSTM(1, two_to(62)));
  EXPECT_TOO_LARGE(nn::MultiheadAttention(6148914691236517206, 1));
}

TEST(OverflowOnCpu, InBorrowedStrides) {
  float element = 0;
  EXPECT_TOO_LARGE(borrow(&element, {big, big}, {.strides = {0, 0}}));
  EXPECT_TOO_LARGE(borrow(&element, 5, {.strides = two_to(62)}));
  EXPECT_TOO_LARGE(borrow(&element, 2, {.strides = two_to(62)}));
}

TEST(OverflowOnCpu, InBytesThatNoSystemHas) {
  const int64_t most = two_to(60) - 1;
  EXPECT_FAILS(empty(most, {.dtype = float64}), OutOfMemory, "refused");
  EXPECT_FAILS(vast(most, bool_).to(float64), OutOfMemory, "refused");
  // A small result, whose kernel asks for that much scratch.
  EXPECT_FAILS(topk(vast(two_to(59)), 1 << 20), OutOfMemory, "refused");
  EXPECT_IDENTICAL(ones(2) + 1, full(2, 2.0));
}

}  // namespace
}  // namespace weft::test
