// Tensors past 2^31 bytes and 2^31 elements, on zero pages that take no memory until written.

#include <sys/mman.h>

#include "support/expect.h"

namespace weft::test {
namespace {

class Huge : public testing::Test {
 protected:
  void SetUp() override {
#ifdef WEFT_ADDRESS_SANITIZER
    GTEST_SKIP() << "billions of checked loads take minutes";
#endif
  }

  static Tensor untouched_zeros(int64_t rows, int64_t columns) {
    const size_t bytes = rows * columns * sizeof(float);
    void* const pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages == MAP_FAILED) throw OutOfMemory("the system refused the test's address space");
    madvise(pages, bytes, MADV_HUGEPAGE);
    return borrow(pages, float32, {rows, columns}, {.deleter = [=] { munmap(pages, bytes); }});
  }

  void TearDown() override { empty_cache(); }
};

TEST_F(Huge, ArgmaxOverTwoGibibytes) {
  const Tensor x = untouched_zeros(4, (1 << 27) + 5);
  x[3].fill_(1);
  const Tensor rows = argmax(x, 0);
  EXPECT_EQ(amin(rows).item<int64_t>(), 3);
  EXPECT_EQ(amax(rows).item<int64_t>(), 3);
}

TEST_F(Huge, MatmulOverTwoBillionElements) {
  const Tensor matrix = untouched_zeros(65537, 32768);
  matrix[-1].fill_(1);
  const Tensor wanted = zeros(65537);
  wanted.set(-1, 32768);
  EXPECT_IDENTICAL(matmul(matrix, ones(32768)), wanted);
}

}  // namespace
}  // namespace weft::test
