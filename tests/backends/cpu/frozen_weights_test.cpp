// A frozen weight is packed at its second use, and read from that packing afterwards.

#include <thread>

#include "support/expect.h"

namespace weft::test {
namespace {

void expect_the_same_each_time(const Tensor& weight, const auto& use) {
  const Tensor expected = use(weight);
  const Tensor frozen = weight.freeze();
  std::array<std::jthread, 3> threads;
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int time = 0; time < 3; ++time) EXPECT_IDENTICAL(use(frozen), expected);
    });
  }
}

TEST(FrozenWeights, GiveTheSameProducts) {
  manual_seed(0);
  const Tensor x = randn({37, 600});
  // Slices and a transpose of one storage, which has more of them than it has room to keep.
  expect_the_same_each_time(randn({600, 600}), [&](const Tensor& w) {
    std::vector results{linear(x, w), matmul(x, w)};
    for (int64_t first = 0; first < 9; ++first)
      results.push_back(linear(x, w.narrow(0, first, 35)));
    return cat(results, 1);
  });
}

TEST(FrozenWeights, ServeEveryCountOfRows) {
  manual_seed(0);
  // Few rows cut the depth in another way, so they must not share the packing of many.
  const Tensor x = randn({40, 700});
  expect_the_same_each_time(randn({700, 333}), [&](const Tensor& w) {
    std::vector<Tensor> results;
    for (const Tensor& b : {w, w.narrow(0, 0, 1).expand(w.shape())}) {
      for (const int64_t rows : {3, 40, 11}) results.push_back(matmul(x.narrow(0, 0, rows), b));
    }
    return cat(results);
  });
}

TEST(FrozenWeights, NeverKeepTheOtherFactor) {
  manual_seed(0);
  for (const int64_t outputs : {1, 2, 40}) {
    const Tensor weight = randn({outputs, 16});
    const Tensor frozen = weight.freeze();
    const Tensor x = empty({16, 10}).transpose(0, 1);
    for (int time = 0; time < 4; ++time) {
      x.normal_();
      EXPECT_IDENTICAL(linear(x, frozen), linear(x, weight));
      EXPECT_IDENTICAL(linear(frozen, x), linear(weight, x));
    }
  }
}

TEST(FrozenWeights, GiveTheSameConvolutions) {
  manual_seed(0);
  const Tensor x = randn({2, 12, 9, 9});
  expect_the_same_each_time(randn({40, 6, 3, 2}), [&](const Tensor& w) {
    return conv2d(x, w, {}, {.groups = 2}) + conv2d(x.narrow(1, 0, 6), w);
  });
}

}  // namespace
}  // namespace weft::test
