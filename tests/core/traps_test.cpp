#include <type_traits>

#include "support/expect.h"

namespace weft::test {
namespace {

// Spellings that C++ would take with a meaning that the user did not intend.

template <class T>
concept AssignsToAnIndex = requires(T x) { x[0] = x; };
template <class T>
concept AssignsANumberToAnIndex = requires(T x) { x[0] = 0; };
template <class T>
concept SumsOver = requires(Tensor x, T dim) { sum(x, dim); };
template <class T>
concept NamesADeviceByZero = requires { T(0); };
template <class Options>
concept FillsByPosition = requires { Options{true}; };

static_assert(!AssignsToAnIndex<Tensor> && !AssignsANumberToAnIndex<Tensor>);
template <class T>
concept Printable = requires(T value) { to_string(value); };
static_assert(Printable<Shape> && !Printable<int>, "an integer is not read as a shape");

static_assert(std::is_assignable_v<Tensor&, Tensor> && !std::is_assignable_v<Tensor, Tensor>);
static_assert(!std::is_constructible_v<bool, Tensor>);
static_assert(!NamesADeviceByZero<Device>, "0 would be read as a null string");
static_assert(SumsOver<int> && SumsOver<size_t> && !SumsOver<bool> && !SumsOver<double>);
static_assert(!FillsByPosition<SumOptions> && !FillsByPosition<ReduceOptions> &&
              !FillsByPosition<GradOptions> && !FillsByPosition<BackwardOptions>);
static_assert(!std::is_copy_constructible_v<nn::Linear> &&
              std::is_move_constructible_v<nn::Linear>);
static_assert(std::is_same_v<decltype(1 == Tensor()), Tensor>);
static_assert(std::is_same_v<decltype(1 != Tensor()), Tensor>);

TEST(Traps, KeepdimAloneIsNotADimension) {
  const Tensor x = ones({2, 3});
  for (const Tensor& y :
       {sum(x, {.keepdim = true}), mean(x, {.keepdim = true}), amax(x, {.keepdim = true}),
        amin(x, {.keepdim = true}), argmax(x, {.keepdim = true}), argmin(x, {.keepdim = true})}) {
    EXPECT_EQ(y.shape(), (Shape{1, 1}));
  }
  EXPECT_EQ(sum(x, {.keepdim = false}).shape(), Shape());
}

TEST(Traps, BracedDimensionsAreNotOptions) {
  const Tensor x = ones({2, 3, 4});
  EXPECT_EQ(sum(x, {0}).shape(), (Shape{3, 4}));
  EXPECT_EQ(sum(x, {1}).shape(), (Shape{2, 4}));
  EXPECT_EQ(sum(x, {0, 1}).shape(), Shape(4));
  EXPECT_EQ(sum(x, {}).shape(), Shape());
}

TEST(Traps, OptionsLeftOutKeepTheirDefaults) {
  const Conv2dOptions options{.padding = {1, 0}};
  EXPECT_EQ(options.stride, Size2d(1));
  EXPECT_EQ(options.groups, 1);
  EXPECT_EQ(conv2d(ones({1, 1, 3, 3}), ones({1, 1, 3, 3}), {}, options).shape(),
            (Shape{1, 1, 3, 1}));
}

TEST(Traps, EveryBraceIsADimension) {
  EXPECT_EQ(tensor(1).shape(), Shape());
  EXPECT_EQ(tensor({1}).shape(), Shape(1));
  EXPECT_EQ(tensor({{1}}).shape(), (Shape{1, 1}));
  EXPECT_EQ(tensor({{1}, {2}}).shape(), (Shape{2, 1}));
  EXPECT_EQ(tensor({{{1, 2}}}).shape(), (Shape{1, 1, 2}));
  EXPECT_FAILS(tensor({{1, 2}, {3}}), ShapeError, "ragged");
  EXPECT_FAILS(tensor({{1}, 2}), ShapeError, "ragged");
}

TEST(Traps, AppendNestsASequentialWhereBracesMoveIt) {
  const nn::Sequential moved{nn::Sequential{nn::Linear(1, 1)}};
  EXPECT_TRUE(moved.state_dict().contains("0.weight"));
  nn::Sequential nested;
  nested.append(nn::Sequential{nn::Linear(1, 1)});
  EXPECT_TRUE(nested.state_dict().contains("0.0.weight"));
}

TEST(NoWriteIsLost, WritesThroughUnnamedViewsLand) {
  const Tensor x = zeros({2, 3});
  x[0].copy_(tensor({1, 2, 3}));
  x[{1, Slice(1)}] += 5;
  x.reshape(6)[3].fill_(4);
  x.flatten() *= 2;
  EXPECT_IDENTICAL(x, tensor({{2.0, 4.0, 6.0}, {8.0, 10.0, 10.0}}));
}

TEST(NoWriteIsLost, WritesToUnnamedCopiesThrow) {
  const Tensor x = zeros({2, 3}).transpose(0, 1);
  EXPECT_FAILS(x.reshape(6) += 1, Error, "unnamed copy");
  EXPECT_FAILS(x.flatten().zero_(), Error, "unnamed copy");
  EXPECT_FAILS(x.flatten()[2].fill_(1), Error, "unnamed copy");
  EXPECT_FAILS(x.reshape({2, 3}).transpose(0, 1).narrow(0, 0, 1) *= 2, Error, "unnamed copy");
  EXPECT_FAILS(x.flatten().unsqueeze(0).permute({1, 0}).squeeze().zero_(), Error, "unnamed copy");
  EXPECT_FAILS(x.flatten().view({2, 3}).flatten().expand(6).zero_(), Error, "unnamed copy");
  EXPECT_FAILS(x.flatten().set({2}, 1), Error, "unnamed copy");
  EXPECT_FAILS(x.flatten().copy_(ones(6)), Error, "unnamed copy");
  EXPECT_FAILS(x.flatten().uniform_(), Error, "unnamed copy");

  const Tensor named = x.flatten();
  named[2].fill_(1);
  EXPECT_EQ(sum(named).item<int>(), 1);
}

TEST(NoWriteIsLost, WritesToElementsThatShareMemoryThrow) {
  const Tensor repeated = zeros(3).expand({2, 3});
  EXPECT_FAILS(repeated.add_(1), ShapeError, "add_", "share memory");
  EXPECT_FAILS(repeated.copy_(ones({2, 3})), ShapeError, "copy_", "share memory");
}

}  // namespace
}  // namespace weft::test
