#include "harness/input.h"
#include "support/expect.h"

namespace weft::test {
namespace {

// Whole numbers make every sum exact, so each element is held to the definition with no tolerance.

/// `matmul(a, b) + c`
Tensor by_definition(const Tensor& a, const Tensor& b, const Tensor& c) {
  const int64_t depth = a.size(1);
  const int64_t columns = b.size(1);
  Tensor result = c.to(float64).clone();
  const Tensor left = a.to(float64);
  const Tensor right = b.to(float64);
  const auto* const x = left.data<double>();
  const auto* const y = right.data<double>();
  auto* const z = result.data<double>();
  for (int64_t i = 0, rows = a.size(0); i < rows; ++i) {
    for (int64_t k = 0; k < depth; ++k) {
      for (int64_t j = 0; j < columns; ++j)
        z[i * columns + j] += x[i * depth + k] * y[k * columns + j];
    }
  }
  return result;
}

Tensor column_major(const Tensor& x) { return x.transpose(0, 1).contiguous().transpose(0, 1); }

/// Checks each of the top left corners that `sizes` lists, with each operand in either order.
void check_corners(int64_t depth, const std::vector<Size2d>& sizes) {
  Size2d largest = 0;
  for (const Size2d size : sizes) {
    largest = {std::max(largest.height, size.height), std::max(largest.width, size.width)};
  }
  const Tensor all_a = Input{{largest.height, depth}, float32, -4, 5, true}.make(0);
  const Tensor all_b = Input{{depth, largest.width}, float32, -4, 5, true}.make(1);
  const Tensor all_c = Input{{largest.height, largest.width}, float32, -4, 5, true}.make(2);
  const Tensor all_y = by_definition(all_a, all_b, all_c);

  for (const DType dtype : {float32, float64}) {
    for (const auto [m, n] : sizes) {
      const Tensor a = all_a.narrow(0, 0, m).to(dtype);
      const Tensor b = all_b.narrow(1, 0, n).to(dtype).contiguous();
      const Tensor c = all_c[{Slice(0, m), Slice(0, n)}].to(dtype);
      const Tensor y = all_y[{Slice(0, m), Slice(0, n)}].to(dtype);
      for (int order = 0; order < 4; ++order) {
        const Tensor left = order % 2 == 1 ? column_major(a) : a;
        const Tensor right = order / 2 == 1 ? column_major(b) : b;
        ASSERT_TRUE(identical(addmm(c, left, right), y))
            << "depth " << depth << ", order " << order;
        ASSERT_TRUE(identical(matmul(left, right) + c, y))
            << "depth " << depth << ", order " << order;
      }
    }
  }
}

TEST(Gemm, EdgeTilesOfEverySize) {
  std::vector<Size2d> sizes;
  for (int m = 1; m <= 17; ++m) {
    for (int n = 1; n <= 67; ++n) sizes.emplace_back(m, n);
  }
  check_corners(5, sizes);
}

TEST(Gemm, EveryShallowDepth) {
  for (int depth = 1; depth <= 67; ++depth)
    check_corners(depth, {{1, 1}, {1, 19}, {19, 1}, {7, 19}});
}

TEST(Gemm, BFloat16InPairs) {
  // Where the processor has the instruction, an even depth goes through it.
  for (const int depth : {32, 33, 1100}) {
    const Tensor a = Input{{13, depth}, bfloat16, -4, 5, true}.make(0);
    const Tensor b = Input{{depth, 71}, bfloat16, -4, 5, true}.make(1);
    const Tensor c = Input{{13, 71}, bfloat16, -4, 5, true}.make(2);
    const Tensor y = by_definition(a, b, c).to(bfloat16);
    for (const Tensor& right : {b, column_major(b), column_major(b).freeze()}) {
      EXPECT_IDENTICAL(addmm(c, a, right), y);
      EXPECT_IDENTICAL(addmm(c, column_major(a), right), y);
      EXPECT_IDENTICAL(addmm(c[0], a.narrow(0, 0, 1), right), y.narrow(0, 0, 1));
    }
  }
}

TEST(Gemm, AcrossBlocksOfDepthRowsAndColumns) {
  for (const int depth : {255, 256, 257, 512, 513, 1100}) {
    check_corners(depth, {{1, 70}, {13, 1}, {2, 70}, {13, 70}, {2, 3}, {13, 3}, {29, 7}});
  }
  check_corners(9, {{1, 1100}, {7, 513}, {13, 1100}, {64, 640}});
  check_corners(9, {{1100, 1}, {513, 7}, {1100, 37}});
  check_corners(530, {{101, 610}});
}

}  // namespace
}  // namespace weft::test
