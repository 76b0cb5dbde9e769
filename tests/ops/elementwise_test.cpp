// What the elementwise rows cannot say: errors, extras that PyTorch lacks, and faults that other
// libraries shipped.

#include <cmath>
#include <cstdlib>
#include <limits>

#include "support/expect.h"

namespace weft::test {
namespace {

constexpr float nan = std::numeric_limits<float>::quiet_NaN();
constexpr float inf = std::numeric_limits<float>::infinity();

TEST(KnownFaults, ClampsKeepNaN) {
  for (const DType dtype : {float16, bfloat16, float32, float64}) {
    const auto of = [&](float a, float b) { return tensor({a, nan, b}).to(dtype); };
    const Tensor x = of(-3, 4);
    const Tensor one = ones({3}, {.dtype = dtype});
    EXPECT_IDENTICAL(clamp(x, 1), of(1, 4));
    EXPECT_IDENTICAL(clamp(x, {}, 1), of(-3, 1));
    EXPECT_IDENTICAL(clamp(x, -1, 1), of(-1, 1));
    EXPECT_IDENTICAL(clamp(x, one), of(1, 4));
    EXPECT_IDENTICAL(clamp(x, Tensor(), one), of(-3, 1));
    EXPECT_IDENTICAL(clamp(x, -one, one), of(-1, 1));
    EXPECT_IDENTICAL(hardtanh(x), of(-1, 1));
    EXPECT_IDENTICAL(maximum(one, x), of(1, 4));
    EXPECT_IDENTICAL(minimum(one, x), of(-3, 1));
  }
}

TEST(KnownFaults, SoftplusAndItsRelativesDoNotOverflow) {
  const Tensor x = tensor({-300.0, 0.0, 300.0}).requires_grad_();
  const auto slope = [&](const Tensor& y) {
    x.set_grad({});
    sum(y).backward();
    return x.grad();
  };
  for (const Tensor& y : {softplus(x), softplus(x, {.threshold = 1000}), log1pexp(x)}) {
    EXPECT_CLOSE(y, tensor({0.0, 0.6931472, 300.0}));
    EXPECT_CLOSE(slope(y), tensor({0.0, 0.5, 1.0}));
  }
  EXPECT_CLOSE(slope(mish(x)), tensor({0.0, 0.6, 1.0}));
  EXPECT_CLOSE(slope(silu(x)), tensor({0.0, 0.5, 1.0}));
  EXPECT_CLOSE(slope(elu(x)), tensor({0.0, 1.0, 1.0}));
}

TEST(KnownFaults, TheLowestIntegerOverMinusOneWraps) {
  const auto check = [](DType dtype, int64_t lowest) {
    const Tensor x = tensor({lowest, int64_t{6}}).to(dtype);
    const Tensor wrapped = tensor({lowest, int64_t{-6}}).to(dtype);
    EXPECT_IDENTICAL(floor_divide(x, -1), wrapped);
    EXPECT_IDENTICAL(div(x, -1, {.rounding_mode = RoundingMode::trunc}), wrapped);
    EXPECT_IDENTICAL(x % -1, zeros_like(x));
    EXPECT_IDENTICAL(fmod(x, -1), zeros_like(x));
  };
  check(int8, INT8_MIN);
  check(int16, INT16_MIN);
  check(int32, INT32_MIN);
  check(int64, INT64_MIN);
}

TEST(KnownFaults, ANumberOverATensorOfIntegersIsExact) {
  constexpr int64_t large = (int64_t{1} << 60) + 3;
  EXPECT_EQ(floor_divide(11449, tensor({107})).item<int64_t>(), 107);
  EXPECT_EQ(floor_divide(11449, tensor({107}).to(int32)).item<int64_t>(), 107);
  EXPECT_EQ(floor_divide(large, tensor({1})).item<int64_t>(), large);
  EXPECT_EQ((large % tensor({4})).item<int64_t>(), 3);
}

TEST(Elementwise, IntegerDivisionByZeroThrowsAndWritesNothing) {
  for (const DType dtype : {uint8, int32, int64}) {
    const Tensor x = tensor({7, 8}).to(dtype);
    const Tensor y = tensor({2, 0}).to(dtype);
    EXPECT_FAILS(floor_divide(x, y), Error, "floor_divide", "by zero");
    EXPECT_FAILS(div(x, 0, {.rounding_mode = RoundingMode::trunc}), Error, "div", "by zero");
    EXPECT_FAILS(remainder(1, y), Error, "remainder", "by zero");
    EXPECT_FAILS(fmod(x, y), Error, "fmod", "by zero");
    EXPECT_FAILS(x %= y, Error, "%=", "by zero");
    EXPECT_IDENTICAL(x, tensor({7, 8}).to(dtype));
  }
  EXPECT_FAILS(tensor({7}).to(uint8) % 256, Error, "by zero in uint8");
  EXPECT_IDENTICAL(div(tensor({7}), 0), tensor({inf}));
}

TEST(Elementwise, BadArgumentsThrowInTheOpsName) {
  const Tensor reals = ones({2});
  const Tensor bytes = reals.to(uint8);
  EXPECT_FAILS(clamp(reals, {}, {}), Error, "clamp", "no bound");
  EXPECT_FAILS(clamp(bytes, 300), Error, "clamp", "300", "uint8");
  EXPECT_FAILS(clamp(reals, ones({3})), ShapeError, "clamp");
  EXPECT_FAILS(hardtanh(bytes), Error, "hardtanh", "-1", "uint8");
  EXPECT_FAILS(hardtanh(reals, 2, 1), Error, "hardtanh", "min_val");
  EXPECT_FAILS(pow(bytes, -1), Error, "pow", "-1");
  EXPECT_FAILS(isclose(reals, reals, {.rtol = -1}), Error, "isclose", "rtol");
  EXPECT_FAILS(addcmul(bytes, bytes, bytes, {.value = 0.5}), DTypeError, "addcmul", "value");
  EXPECT_FAILS(gelu(bytes), DTypeError, "gelu", "floating point");
  EXPECT_FAILS(reals << 1, DTypeError, "bitwise_left_shift", "float32");
  EXPECT_FAILS(bytes[bytes > 0] |= 1, Error, "|=", "unnamed copy");
}

TEST(Elementwise, RoundCanSendHalvesAwayFromZero) {
  const Tensor x = tensor({-2.5, -0.25, 0.125, 0.5, 250.0});
  EXPECT_IDENTICAL(round(x, {.halves = Halves::away}), tensor({-3.0, -0.0, 0.0, 1.0, 250.0}));
  EXPECT_IDENTICAL(round(x, {.decimals = 2, .halves = Halves::away}),
                   tensor({-2.5, -0.25, 0.13, 0.5, 250.0}));
  EXPECT_IDENTICAL(round(x, {.decimals = -2, .halves = Halves::away}),
                   tensor({-0.0, -0.0, 0.0, 0.0, 300.0}));
}

TEST(Elementwise, PowersOfTheBaseHaveWholeLogarithms) {
  for (const DType dtype : {float32, float64}) {
    double power = 1;
    for (int exponent = 0; exponent <= 22; ++exponent, power *= 10) {
      const Tensor x = full({}, exponent, {.dtype = dtype});
      EXPECT_IDENTICAL(log10(full({}, power, {.dtype = dtype})), x);
      EXPECT_EQ(exp2(x).item<double>(), 1 << exponent);
      EXPECT_IDENTICAL(log2(pow(2, x)), x);
    }
  }
}

TEST(Elementwise, TheCLibraryStillTakesPlainNumbers) {
  // As a user's program sees them, after `using namespace weft`.
  using ::abs, ::div, ::hypot, ::pow, ::round;
  using weft::abs, weft::div, weft::hypot, weft::pow, weft::round;
  EXPECT_EQ(pow(2.0, 3), 8);
  EXPECT_EQ(hypot(3, 4), 5);
  EXPECT_EQ(abs(-1), 1);
  EXPECT_EQ(div(7, 2).rem, 1);
  EXPECT_EQ(round(2.5), 3);
}

}  // namespace
}  // namespace weft::test
