#include <bit>
#include <cmath>

#include "support/expect.h"

namespace weft::test {
namespace {

/// A 16-bit format, decoded from the definition in IEEE 754.
struct Format {
  int fraction_bits;
  int bias;

  [[nodiscard]] uint32_t infinity() const { return 0x7FFFU >> fraction_bits << fraction_bits; }

  /// Takes infinity's bits as one more finite number, which is where rounding overflows to.
  [[nodiscard]] double magnitude(uint32_t bits) const {
    const auto exponent = static_cast<int>(bits >> fraction_bits);
    const uint32_t fraction = bits & ((1U << fraction_bits) - 1);
    if (exponent == 0) return std::ldexp(fraction, 1 - bias - fraction_bits);
    return std::ldexp(fraction + (1U << fraction_bits), exponent - bias - fraction_bits);
  }

  [[nodiscard]] float value(uint32_t bits) const {
    if (bits >= 0x8000) return -value(bits - 0x8000);
    if (bits >= infinity()) return bits == infinity() ? INFINITY : NAN;
    return static_cast<float>(magnitude(bits));
  }
};

template <class Half>
void check_every_value(Format format) {
  std::vector<Half> halves(1 << 16);
  std::vector<float> expected(halves.size());
  std::vector<float> one_by_one(halves.size());
  for (uint32_t bits = 0; bits < halves.size(); ++bits) {
    halves[bits].bits = static_cast<uint16_t>(bits);
    expected[bits] = format.value(bits);
    one_by_one[bits] = halves[bits];
  }
  const Shape shape = halves.size();
  EXPECT_IDENTICAL(tensor(one_by_one, shape), tensor(expected, shape));
  EXPECT_IDENTICAL(tensor(halves, shape).to(float32), tensor(expected, shape));
}

/// Each value, the midpoint to the next, and the floats on either side of that.
template <class Half>
void check_every_rounding(Format format) {
  std::vector<float> inputs;
  std::vector<uint32_t> expected;
  const auto add = [&](float input, uint32_t bits) {
    inputs.insert(inputs.end(), {input, -input});
    expected.insert(expected.end(), {bits, bits | 0x8000});
  };
  for (uint32_t bits = 0; bits < format.infinity(); ++bits) {
    const auto middle =
        static_cast<float>((format.magnitude(bits) + format.magnitude(bits + 1)) / 2);
    add(format.value(bits), bits);
    add(std::nextafter(middle, 0.0F), bits);
    add(middle, bits + bits % 2);
    add(std::nextafter(middle, INFINITY), bits + 1);
  }
  add(INFINITY, format.infinity());

  const auto cast = tensor(inputs, inputs.size()).to(dtype_of<Half>).template to_vector<Half>();
  for (size_t i = 0; i < inputs.size(); ++i) {
    ASSERT_EQ(Half(inputs[i]).bits, expected[i]) << inputs[i];
    ASSERT_EQ(cast[i].bits, expected[i]) << inputs[i];
  }
  // Cutting off this NaN's low bits would leave infinity.
  EXPECT_TRUE(std::isnan(Half(std::bit_cast<float>(0x7F80'0001))));
}

TEST(Half, EveryFloat16Widens) { check_every_value<Float16>({10, 15}); }
TEST(Half, EveryBFloat16Widens) { check_every_value<BFloat16>({7, 127}); }
TEST(Half, Float16RoundsToNearestEven) { check_every_rounding<Float16>({10, 15}); }
TEST(Half, BFloat16RoundsToNearestEven) { check_every_rounding<BFloat16>({7, 127}); }

}  // namespace
}  // namespace weft::test
