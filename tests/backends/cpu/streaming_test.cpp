#include "support/expect.h"

namespace weft::test {
namespace {

TEST(Streaming, AResultWrittenPastTheCachesIsWhole) {
  // Over 32 MiB, in rows that start at every alignment.
  constexpr int64_t columns = 2051;
  for (const DType dtype : {float32, float64}) {
    const int64_t rows = dtype == float32 ? 4099 : 2053;
    const Tensor down = arange(rows, {.dtype = dtype}).unsqueeze(1) * columns;
    const Tensor positions = down + arange(columns, {.dtype = dtype});
    EXPECT_TRUE(all(positions.flatten() == arange(rows * columns)).item<bool>()) << dtype;
  }
}

TEST(Streaming, ALoopThatLooksAheadMissesNoElement) {
  // Over 16 MiB, and not a whole number of blocks.
  constexpr int64_t count = (1 << 22) + 1001;
  const Tensor x = arange(count, {.dtype = float32});
  const Tensor y = (-x).clone();
  const std::span values = y.span<const float>();
  for (int64_t i = 0; i < count; ++i) ASSERT_EQ(values[i], static_cast<float>(-i));
  EXPECT_EQ(sum(y.to(float64)).item<int64_t>(), -count * (count - 1) / 2);
}

}  // namespace
}  // namespace weft::test
