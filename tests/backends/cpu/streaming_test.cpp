#include <cmath>
#include <vector>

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

TEST(Streaming, RowsThatAreReducedSeveralAtOnceKeepTheirOwnResults) {
  // Over 16 MiB. The rows end in part of a vector, in a whole one, or in several chunks.
  for (const int64_t columns : {131, 512, 9001}) {
    const int64_t rows = (1 << 22) / columns + 11;
    Tensor x = empty({rows, columns});
    const std::span values = x.span<float>();
    std::vector<int64_t> sums(rows);
    std::vector<int64_t> places(rows);
    for (int64_t r = 0; r < rows; ++r) {
      places[r] = r * 37 % columns;
      for (int64_t c = 0; c < columns; ++c) {
        const int64_t value = c == places[r] ? 100 + r : (r + c * c) % 97;
        values[r * columns + c] = static_cast<float>(value);
        sums[r] += value;
      }
    }
    EXPECT_IDENTICAL(sum(x, 1), tensor(sums, {rows}).to(float32));
    EXPECT_IDENTICAL(sum(x.to(int64), 1), tensor(sums, {rows}));
    EXPECT_IDENTICAL(amax(x, 1), arange(100, 100 + rows, {.dtype = float32}));
    EXPECT_IDENTICAL(argmin(-x, 1), tensor(places, {rows}));
  }
}

TEST(Streaming, RowsGetTheBitsThatTheyWouldInASmallTensor) {
  const auto check = [](const Tensor& row) {
    const Tensor x = row.expand({(1 << 22) / row.numel() + 11, row.numel()}).contiguous();
    const auto reduced = [](const Tensor& rows) {
      return stack({sum(rows, 1), nansum(rows, 1), prod(rows, 1), amax(rows, 1), amin(rows, 1)}, 1);
    };
    EXPECT_IDENTICAL(reduced(x), reduced(x.narrow(0, 0, 2))[0].expand({x.size(0), 5}));
  };
  const Tensor places = arange(131, {.dtype = float32});
  check(1 + sin(places) / 3);
  check(1 + sin(places.to(float64)) / 3);
  check(masked_fill(places, places == 77, NAN));
  // Zeros of both signs, of which an extreme keeps the one that it meets last.
  check((places - 127.5) * 0);
  // The last chunk is one column.
  check(1 + sin(arange(64 * 4096 + 1, {.dtype = float32})) / 1000);
}

}  // namespace
}  // namespace weft::test
