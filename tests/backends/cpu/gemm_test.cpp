#include <sys/mman.h>
#include <unistd.h>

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

TEST(Gemm, TilesThatStepAlongTheDepth) {
  std::vector<Size2d> sizes;
  for (int m = 1; m <= 17; ++m) sizes.insert(sizes.end(), {{m, 128}, {128 + m, 157}});
  for (const int depth : {4, 132}) check_corners(depth, sizes);
}

TEST(Gemm, EveryShallowDepth) {
  for (int depth = 1; depth <= 67; ++depth)
    check_corners(depth, {{1, 1}, {1, 19}, {19, 1}, {7, 19}});
}

/// Ways for a factor to lie in memory: by rows, by columns, off a cache line, and with no unit
/// step.
std::vector<Tensor> layouts_of(const Tensor& x) {
  return {x, column_major(x), pad(x, {1, 31}).narrow(1, 1, x.size(1)),
          stack({x, x}, 2)[{Slice(), Slice(), 0}]};
}

// bfloat16 has instructions of its own on some processors, which take a depth in pairs or in 32s.

TEST(Gemm, BFloat16InEveryLayout) {
  struct Sizes {
    int64_t rows, columns, depth;
  };
  for (const auto [m, n, k] : {Sizes{1, 32, 32},
                               {13, 71, 33},
                               {70, 47, 64},
                               {35, 290, 320},
                               {33, 33, 2112},
                               {3, 40, 4131}}) {
    const Tensor a = Input{{m, k}, bfloat16, -4, 5, true}.make(0);
    const Tensor b = Input{{k, n}, bfloat16, -4, 5, true}.make(1);
    const Tensor y = by_definition(a, b, zeros({m, n})).to(bfloat16);
    for (const Tensor& left : layouts_of(a)) ASSERT_TRUE(identical(matmul(left, b), y));
    for (const Tensor& right : layouts_of(b)) {
      ASSERT_TRUE(identical(matmul(a, right), y));
      // A frozen factor is kept packed from its second use.
      const Tensor frozen = right.freeze();
      for (int use = 0; use < 3; ++use) ASSERT_TRUE(identical(matmul(a, frozen), y));
    }
  }
}

TEST(Gemm, BFloat16IsRoundedOnceAfterItsAddend) {
  for (const int depth : {34, 2100}) {
    const Tensor a = Input{{37, depth}, bfloat16, -4, 5, true}.make(0);
    const Tensor b = Input{{depth, 71}, bfloat16, -4, 5, true}.make(1);
    const Tensor c = Input{{37, 71}, bfloat16, -4, 5, true}.make(2);
    const Tensor product = by_definition(a, b, zeros({37, 71}));
    for (const Tensor& addend : {c, column_major(c), c[1], c.narrow(1, 2, 1)}) {
      EXPECT_IDENTICAL(addmm(addend, a, b), (product + addend).to(bfloat16));
      EXPECT_IDENTICAL(addmm(addend, a, b, {.beta = -2, .alpha = 3}),
                       (3 * product - 2 * addend).to(bfloat16));
    }
  }
}

TEST(Gemm, BFloat16KeepsANaNToItsOwnRowOrColumn) {
  const double nan = std::numeric_limits<double>::quiet_NaN();
  // The factors are corners of these, so a load that ran past an edge would meet a NaN too.
  Tensor a = full({41, 64}, nan, {.dtype = bfloat16})[{Slice(0, 40), Slice(0, 34)}].fill_(1);
  Tensor b = full({35, 64}, nan, {.dtype = bfloat16})[{Slice(0, 34), Slice(0, 33)}].fill_(1);
  a.set({39, 33}, nan);
  b.set({0, 32}, nan);
  Tensor spoilt = zeros({40, 33}, {.dtype = bool_});
  spoilt.set({39}, true);
  spoilt.set({Slice(), 32}, true);
  EXPECT_IDENTICAL(isnan(matmul(a, b)), spoilt);
  EXPECT_IDENTICAL(isnan(matmul(b.transpose(0, 1), a.transpose(0, 1))), spoilt.transpose(0, 1));
}

TEST(Gemm, AcrossBlocksOfDepthRowsAndColumns) {
  for (const int depth : {255, 256, 257, 512, 513, 1100}) {
    check_corners(depth, {{1, 70}, {13, 1}, {2, 70}, {13, 70}, {2, 3}, {13, 3}, {29, 7}});
  }
  check_corners(9, {{1, 1100}, {7, 513}, {13, 1100}, {64, 640}});
  check_corners(9, {{1100, 1}, {513, 7}, {1100, 37}});
  check_corners(530, {{101, 610}});
  // Deep enough that each block is summed apart.
  check_corners(1540, {{53, 290}});
  // Up to these many rows go by dots, stream a large B, and read a small one in place.
  check_corners(300, {{5, 141}, {8, 141}, {9, 141}, {24, 461}, {25, 461}, {48, 141}, {49, 141}});
  // Streamed from main memory.
  check_corners(1030, {{2, 1021}});
}

TEST(Gemm, FewRowsOfEveryHeightOnAFactorPastL1) {
  std::vector<Size2d> sizes;
  for (int m = 1; m <= 17; ++m) {
    for (const int n : {15, 32, 33, 63, 97, 144, 211}) sizes.emplace_back(m, n);
  }
  check_corners(600, sizes);
}

TEST(Gemm, DotProductsThatAreSpreadOverALargeFactor) {
  // Threads would cut the factor into parts too small to be spread.
  const ThreadLimit alone{1};
  std::vector<Size2d> sizes;
  for (const int few : {1, 2, 3}) {
    for (int many = 1281; many <= 1288; ++many)
      sizes.insert(sizes.end(), {{few, many}, {many, few}});
  }
  check_corners(131, sizes);
  // Runs so long that a few are spread, which leaves no tile full.
  check_corners(4099, {{1, 9}, {1, 13}, {3, 9}});
}

TEST(Gemm, FewColumnsAndTransposedStripsOfEveryHeight) {
  std::vector<Size2d> sizes;
  for (int n = 1; n <= 17; ++n) sizes.insert(sizes.end(), {{31, n}, {32, n}, {133, n}});
  for (int m = 128; m <= 146; ++m) sizes.emplace_back(m, 19);
  for (const int depth : {24, 130}) check_corners(depth, sizes);
}

/// Ones, followed by a page that it is a crash to read.
class Fenced {
 public:
  Fenced() {
    const auto start = reinterpret_cast<uintptr_t>(all_.data<float>());
    end_ = static_cast<int64_t>(((start + 4 * room) / page_ * page_ - start) / 4);
    EXPECT_EQ(mprotect(all_.data<float>() + end_, page_, PROT_NONE), 0);
  }
  Fenced(const Fenced&) = delete;
  Fenced& operator=(const Fenced&) = delete;
  ~Fenced() { mprotect(all_.data<float>() + end_, page_, PROT_READ | PROT_WRITE); }

  [[nodiscard]] Tensor last(int64_t batch, int64_t rows, int64_t columns) const {
    const int64_t count = batch * rows * columns;
    return all_.narrow(0, end_ - count, count).view({batch, rows, columns});
  }

 private:
  static constexpr int64_t room = 1 << 18;
  size_t page_ = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  Tensor all_ = ones({2 * room});
  int64_t end_;
};

TEST(Gemm, AFactorThatIsReadInPlaceEndsAtItsLastColumn) {
  const Fenced fenced;
  for (const int columns : {3, 37, 301}) {
    for (const int batch : {1, 3}) {
      const Tensor b = fenced.last(batch, 200, columns);
      EXPECT_IDENTICAL(matmul(ones({batch, 7, 200}), b), full({batch, 7, columns}, 200.0));
      EXPECT_IDENTICAL(matmul(b.transpose(1, 2), ones({batch, 200, 2})),
                       full({batch, columns, 2}, 200.0));
      EXPECT_CLOSE(scaled_dot_product_attention(ones({batch, 1, 8}), ones({batch, 200, 8}), b),
                   ones({batch, 1, columns}));
    }
  }
}

}  // namespace
}  // namespace weft::test
