// Rows that are shorter than a vector are loaded from both ends, which moves their lanes about.

#include "support/expect.h"

namespace weft::test {
namespace {

constexpr int64_t rows = 43;

/// Element [r, c] is `100 r + c`, and its rows have gaps between them.
Tensor numbered(int64_t columns, DType dtype) {
  const Tensor wide = 100 * arange(rows).view({rows, 1}) + arange(-1, columns + 1);
  return wide.to(dtype).narrow(1, 1, columns);
}

TEST(NarrowRows, EachColumnReducesToItsOwnValue) {
  for (const DType dtype : {float32, float64}) {
    for (int64_t columns = 1; columns <= 9; ++columns) {
      const Tensor x = numbered(columns, dtype);
      const Tensor first = arange(columns).to(dtype);
      EXPECT_IDENTICAL(sum(x, 0), first * rows + 50 * rows * (rows - 1)) << columns;
      EXPECT_IDENTICAL(amax(x, 0), first + 100 * (rows - 1)) << columns;
    }
  }
}

TEST(NarrowRows, EachColumnTransposesToItsOwnRow) {
  for (int64_t columns = 1; columns <= 5; ++columns) {
    const Tensor expected = (arange(columns).view({columns, 1}) + 100 * arange(rows)).to(float32);
    EXPECT_IDENTICAL(numbered(columns, float32).transpose(0, 1).contiguous(), expected) << columns;
  }
}

}  // namespace
}  // namespace weft::test
