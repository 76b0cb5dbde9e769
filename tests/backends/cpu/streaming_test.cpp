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

}  // namespace
}  // namespace weft::test
