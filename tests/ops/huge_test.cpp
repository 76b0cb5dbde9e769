// Tensors past 2^31 elements. The inputs repeat with a period that divides no power of two, or are
// zero but for their end, so that a position which has wrapped around gives a wrong value.

#include "support/huge.h"

#include <sys/mman.h>

#include <cstring>

#include "core/philox.h"
#include "support/expect.h"

namespace weft::test {
namespace {

constexpr int64_t period = 251;
constexpr int64_t periods = 8'560'000;
constexpr int64_t count = period * periods;
static_assert(count > int64_t{1} << 31);

/// A matrix, and an image, of 2^31 elements and a little more.
constexpr int64_t rows = 65'537;
constexpr int64_t columns = 32'768;
constexpr int64_t side = 46'344;

/// uint8 [count]: 0 to 250, again and again.
Tensor sawtooth() {
  Tensor x = empty(count, {.dtype = uint8});
  auto* const bytes = x.data<uint8_t>();
  for (int64_t i = 0; i < period; ++i) bytes[i] = static_cast<uint8_t>(i);
  for (int64_t done = period; done < count; done *= 2) {
    std::memcpy(bytes + done, bytes, std::min(done, count - done));
  }
  return x;
}

Tensor tooth() { return arange(period, {.dtype = uint8}); }

/// Whether the elements of `y`, every one of them, are `unit` again and again.
template <class T = uint8_t>
testing::AssertionResult repeats(const Tensor& y, const Tensor& unit) {
  const std::span<const T> all = y.span<T>();
  const auto length = static_cast<size_t>(unit.numel());
  if (std::memcmp(all.data(), all.data() + length, all.size_bytes() - length * sizeof(T)) != 0) {
    return testing::AssertionFailure() << "it does not repeat every " << length << " elements";
  }
  return close(tensor(all.first(length), unit.shape()), unit);
}

/// Zeros on pages that take no memory until they are written.
Tensor untouched_zeros(const Shape& shape, DType dtype = float32) {
  const size_t bytes = empty(shape, {.device = Device::meta()}).numel() * element_size(dtype);
  void* const pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) throw OutOfMemory("the system refused the test's address space");
  madvise(pages, bytes, MADV_HUGEPAGE);
  return borrow(pages, dtype, shape, {.deleter = [=] { munmap(pages, bytes); }});
}

/// Zeros, but for a last row of ones.
Tensor ending_in_ones() {
  const Tensor matrix = untouched_zeros({rows, columns});
  matrix[-1].fill_(1);
  return matrix;
}

/// Holds the last two rows of `op` on that matrix against `op` on those rows alone.
void expect_same_last_rows(Tensor (*op)(Tensor)) {
  const Tensor x = untouched_zeros({rows, columns});
  x[Slice(-2)].normal_();
  EXPECT_CLOSE(op(x)[Slice(-2)], op(x[Slice(-2)].clone()));
}

class Huge : public HugeTest {};

TEST_F(Huge, Elementwise) {
  const Tensor x = sawtooth();
  EXPECT_TRUE(repeats(x + x, tooth() * 2));
  EXPECT_TRUE(repeats<bool>(x > 100, tooth() > 100));
  EXPECT_TRUE(repeats(x.view({periods, period}) * tooth(), tooth() * tooth()));
  EXPECT_TRUE(repeats<Float16>(sqrt(x.to(float16)), sqrt(tooth().to(float16))));
  x += 3;
  EXPECT_TRUE(repeats(x, tooth() + 3));
}

TEST_F(Huge, Copies) {
  const Tensor x = sawtooth();
  EXPECT_TRUE(repeats(x.clone(), tooth()));
  EXPECT_TRUE(repeats(flip(x, 0), flip(tooth(), 0)));
  EXPECT_TRUE(repeats(repeat(tooth(), periods), tooth()));
  EXPECT_TRUE(repeats(full(count, 7, {.dtype = uint8}), tensor({7}, {.dtype = uint8})));
  const Tensor transposed = x.view({periods, period}).transpose(0, 1).contiguous();
  for (int64_t i = 0; i < period; ++i) EXPECT_TRUE(repeats(transposed[i], tooth()[i]));
}

TEST_F(Huge, JoiningAndPadding) {
  const Tensor x = sawtooth();
  // The last part lands past 2^32.
  EXPECT_TRUE(repeats(cat({x, x, tooth()}), tooth()));
  EXPECT_TRUE(repeats(roll(x, 5), roll(tooth(), 5)));
  EXPECT_TRUE(repeats(pad(x.view({periods, period}), {1, 1}), pad(tooth(), {1, 1})));
}

TEST_F(Huge, Reductions) {
  const Tensor x = sawtooth();
  constexpr int64_t tooth_sum = period * (period - 1) / 2;
  EXPECT_EQ(sum(x).item<int64_t>(), tooth_sum * periods);
  const Tensor matrix = x.view({periods, period});
  EXPECT_IDENTICAL(sum(matrix, 0), arange(period) * periods);
  EXPECT_TRUE(repeats<int64_t>(sum(matrix, 1), tensor(tooth_sum)));
  EXPECT_CLOSE(mean(ending_in_ones()), tensor(1.0 / rows), Tolerance{.relative = 1e-6});
}

TEST_F(Huge, Searches) {
  constexpr int64_t place = (int64_t{1} << 32) + 5;
  const Tensor x = untouched_zeros(place + 3, uint8);
  x.set(place, 9);
  EXPECT_EQ(argmax(x).item<int64_t>(), place);
  EXPECT_EQ(nonzero(x).item<int64_t>(), place);

  const Tensor matrix = ending_in_ones();
  EXPECT_TRUE(repeats<int64_t>(argmax(matrix, 0), tensor(rows - 1)));
  EXPECT_IDENTICAL(topk(matrix.flatten(), 2).indices, arange(2) + (rows - 1) * columns);
}

TEST_F(Huge, Scans) {
  const Tensor x = ending_in_ones().flatten();
  x.set(0, 1);
  const Tensor sums = cumsum(x, 0);
  EXPECT_TRUE(repeats<float>(sums[Slice(0, -columns)], tensor(1.0)));
  EXPECT_IDENTICAL(sums[Slice(-columns)], arange(2.0, columns + 2));
}

TEST_F(Huge, Indexing) {
  const Tensor x = sawtooth();
  const Tensor far = tensor({count - 1, (int64_t{1} << 31) + 1, int64_t{3}});
  const Tensor values = remainder(far, period).to(uint8);
  EXPECT_IDENTICAL(x[far], values);
  EXPECT_IDENTICAL(gather(x, 0, far), values);
  EXPECT_IDENTICAL(x[Slice(3, {}, period * 1000)], full(periods / 1000, 3, {.dtype = uint8}));
  const Tensor first_rows = zeros(periods, {.dtype = int64});
  EXPECT_TRUE(repeats(index_select(tooth().unsqueeze(0), 0, first_rows), tooth()));
  EXPECT_IDENTICAL(masked_select(x, x == 250), full(periods, 250, {.dtype = uint8}));

  const Tensor written = scatter(x, 0, far, 255);
  for (const int64_t place : far.to_vector<int64_t>())
    EXPECT_EQ(written.data<uint8_t>()[place], 255);
}

TEST_F(Huge, MatrixProducts) {
  const Tensor matrix = ending_in_ones();
  const Tensor wanted = zeros({rows, 1});
  wanted.set(-1, columns);
  EXPECT_IDENTICAL(matmul(matrix, ones({columns, 1})), wanted);
  EXPECT_IDENTICAL(matmul(matrix, ones({columns, 8})), wanted.expand({rows, 8}));
  EXPECT_IDENTICAL(matmul(ones({8, rows}), matrix), ones({8, columns}));
  EXPECT_TRUE(repeats<float>(matmul(ones({periods, 2}), ones({2, 1}) * tooth()), tooth() * 2.0));
}

TEST_F(Huge, Normalisation) {
  expect_same_last_rows([](Tensor x) { return softmax(std::move(x), 1); });
  expect_same_last_rows([](Tensor x) { return layer_norm(std::move(x), columns); });
}

TEST_F(Huge, RandomNumbers) {
  Generator generator(7);
  const Tensor x = randint(256, Shape{count}, {.generator = &generator, .dtype = uint8});
  for (const int64_t first : {int64_t{0}, (int64_t{1} << 31) - 32, count - 64}) {
    // Each integer is the top of two words of the stream.
    for (int64_t i = first; i < first + 64; ++i) {
      const RandomBlock words = philox({7, 0}, i / 2);
      EXPECT_EQ(x.data<uint8_t>()[i], (i % 2 == 0 ? words.a : words.c) >> 24) << i;
    }
  }
}

TEST_F(Huge, Images) {
  const Tensor image = untouched_zeros({1, 1, side, side});
  const auto corner = [](const Tensor& x, int64_t size) {
    return x[{ellipsis, Slice(-size), Slice(-size)}];
  };
  const Tensor patch = corner(image, 16).normal_().clone().requires_grad_();
  const Tensor filter = randn({2, 1, 8, 8}, {.requires_grad = true});
  EXPECT_IDENTICAL(corner(max_pool2d(image, 8), 2), max_pool2d(patch, 8));
  EXPECT_CLOSE(corner(avg_pool2d(image, 8), 2), avg_pool2d(patch, 8));

  image.requires_grad_();
  const Tensor whole = conv2d(image, filter, {}, {.stride = 8});
  const Tensor part = conv2d(patch, filter, {}, {.stride = 8});
  const Tolerance rounding{.absolute = 1e-4};
  EXPECT_CLOSE(corner(whole, 2), part, rounding);
  const std::vector<Tensor> found = grad(sum(whole), {image, filter});
  const std::vector<Tensor> wanted = grad(sum(part), {patch, filter});
  EXPECT_CLOSE(corner(found[0], 16), wanted[0], rounding);
  EXPECT_CLOSE(found[1], wanted[1], rounding);
}

}  // namespace
}  // namespace weft::test
