#include "support/expect.h"

namespace weft::test {
namespace {

TEST(Streaming, AResultWrittenPastTheCachesIsWhole) {
  // Over 32 MiB, in rows that start at every alignment.
  constexpr int64_t rows = 2053;
  constexpr int64_t columns = 2051;
  const Tensor down = arange(rows, {.dtype = float64}).unsqueeze(1) * columns;
  const Tensor positions = down + arange(columns, {.dtype = float64});
  EXPECT_TRUE(all(positions.flatten() == arange(rows * columns)).item<bool>());
}

}  // namespace
}  // namespace weft::test
