// What the op harness does not reach of products and convolutions on a GPU. Small whole numbers
// make every sum exact, so the CPU's result is the only right one.

#include "support/expect.h"
#include "support/plug_in.h"

namespace weft::test {
namespace {

using CudaMatmul = CudaKernelTest;
using CudaConvolution = CudaKernelTest;

Tensor whole(const Shape& shape, DType dtype = float32) { return randint(-2, 3, shape).to(dtype); }

Tensor on_gpu(const Tensor& x) { return x.to(Device::cuda()); }

/// Runs `op` on both devices, from the views on.
void expect_as_on_cpu(const auto& op, const auto&... inputs) {
  EXPECT_IDENTICAL(op(on_gpu(inputs)...) + 0.0, op(inputs...) + 0.0);
}

class Tf32Allowed {
 public:
  Tf32Allowed() { set_allow_tf32(true); }
  ~Tf32Allowed() { set_allow_tf32(false); }
};

/// TF32 would round it to 1.
constexpr double just_over_one = 1 + 0x1p-15;

TEST_F(CudaMatmul, TakesAnyStrides) {
  const std::vector<Tensor (*)(const Tensor&)> views{
      [](const Tensor& x) { return x; },
      [](const Tensor& x) { return x.transpose(2, 3); },
      [](const Tensor& x) { return x.transpose(0, 1); },
      [](const Tensor& x) { return x.transpose(1, 2).contiguous().transpose(1, 2); },
      [](const Tensor& x) { return x.transpose(0, 3).contiguous().transpose(0, 3); },
      [](const Tensor& x) { return x.narrow(0, 1, 1).expand(x.shape()); },
      [](const Tensor& x) { return x.narrow(2, 1, 1).expand(x.shape()); },
      [](const Tensor& x) { return cat({x, x}, 3).narrow(3, 1, x.size(3)); },
      [](const Tensor& x) { return x[1][1]; }};
  // The larger batch is too many calls to walk on the host.
  for (const int64_t batch : {2, 17}) {
    const Tensor a = whole({batch, batch, 3, 3}, batch == 2 ? bfloat16 : float32);
    for (const auto left : views) {
      for (const auto right : views) {
        expect_as_on_cpu([&](const Tensor& x) { return matmul(left(x), right(x)); }, a);
      }
    }
  }
}

TEST_F(CudaMatmul, TilesOfEveryShapeWithTermsInParts) {
  const auto op = [](const Tensor& c, const Tensor& a, const Tensor& b) {
    return cat({addmm(c, a, b, {.beta = 2, .alpha = 0.5}), addmm(c[0], a, b)});
  };
  // Rows, terms and columns: thin either way, square, and with more parts than there may be.
  for (const Shape& sizes : {Shape{65, 17, 16}, {3, 150, 130}, {33, 300, 47}, {2, 4000, 17}}) {
    for (const DType dtype : {float32, float64}) {
      SCOPED_TRACE(testing::Message() << sizes << dtype);
      expect_as_on_cpu(op, whole({sizes[0], sizes[2]}, dtype), whole({sizes[0], sizes[1]}, dtype),
                       whole({sizes[1], sizes[2]}, dtype));
    }
  }
}

TEST_F(CudaMatmul, TakesMoreMatricesThanAGridHasRows) {
  expect_as_on_cpu([](const Tensor& a, const Tensor& b) { return matmul(a, b); },
                   whole({65537, 1, 2}), whole({65537, 2, 1}));
}

TEST_F(CudaMatmul, AddsABiasThatTheEpilogueCannotTake) {
  for (const DType dtype : {float16, float32, float64}) {
    for (const int64_t width : {1, 8}) {
      for (const int64_t offset : {0, 1}) {
        expect_as_on_cpu([&](const Tensor& x, const Tensor& w,
                             const Tensor& b) { return linear(x, w, b.narrow(0, offset, width)); },
                         whole({3, 40}, dtype), whole({width, 40}, dtype), whole({9}, dtype));
      }
    }
  }
}

TEST_F(CudaMatmul, OnePlanTakesBiasesOfEveryAlignment) {
  for (const int64_t offset : {0, 4, 8}) {
    expect_as_on_cpu([&](const Tensor& x, const Tensor& w,
                         const Tensor& b) { return linear(x, w, b.narrow(0, offset, 12)); },
                     whole({5, 24}), whole({12, 24}), whole({20}));
  }
}

TEST_F(CudaMatmul, AnEmptySumLeavesTheScaledAddend) {
  expect_as_on_cpu([](const Tensor& c,
                      const Tensor& a) { return addmm(c, a, a.transpose(0, 1), {.beta = -0.5}); },
                   whole({3}), whole({3, 0}));
}

TEST_F(CudaMatmul, HalfTypesSumInFloat32) {
  for (const DType dtype : {float16, bfloat16}) {
    // Rounded on the way, the total would stop growing.
    Tensor a = full({2, 4096}, 0.125, {.dtype = dtype});
    a.narrow(1, 0, 4).fill_(1024);
    a.narrow(1, 4, 4).fill_(0.25);
    EXPECT_IDENTICAL(matmul(on_gpu(a), on_gpu(ones({4096, 2}, {.dtype = dtype}))),
                     full({2, 2}, 4608, {.dtype = dtype}));
  }
}

TEST_F(CudaMatmul, ASumThatSpansMoreThan32BitsIsSplitInFloat32) {
  constexpr int64_t pitch = int64_t{1} << 30;
  const Tensor b = sparsely_used({3, pitch}, float16, Device::cuda()).narrow(1, 0, 8).fill_(1);
  // In float16, 2048 + 1 is 2048.
  const Tensor a = on_gpu(tensor({{2048, 1, 1}, {1, 2, 3}}).to(float16));
  const Tensor expected = tensor({{2050}, {6}}).expand({2, 8}).to(float16);
  EXPECT_IDENTICAL(matmul(a, b), expected);
  EXPECT_IDENTICAL(addmm(b[0] * 2, a, b), expected + 2);
  EXPECT_IDENTICAL(addmm(b[0], a, b, {.beta = 4}), expected + 4);
}

TEST_F(CudaMatmul, ALeftFactorOfMoreThan2GigaElements) {
  if (uses_emulator()) GTEST_SKIP() << "it takes 4 GiB of device memory, so it needs a card";
  const TensorOptions half{.dtype = float16, .device = Device::cuda()};
  const Tensor a = zeros({65537, 32768}, half);
  a[65536].fill_(1);
  const Tensor y = matmul(a, ones(32768, half));
  EXPECT_EQ(y[65536].item<float>(), 32768);
  EXPECT_EQ(sum(y != 0).item<int64_t>(), 1);
}

TEST_F(CudaMatmul, RoundsToTf32OnlyWhenAllowed) {
  const Tensor a = on_gpu(full({256, 256}, just_over_one));
  const Tensor identity = on_gpu(eye(256));
  EXPECT_IDENTICAL(matmul(a, identity), a);
  {
    const Tf32Allowed scope;
    EXPECT_IDENTICAL(matmul(a, identity), ones({256, 256}));
  }
  EXPECT_IDENTICAL(matmul(a, identity), a);
}

/// The result and the gradients of x, weight and bias, as one vector.
Tensor convolve(const std::array<Tensor, 3>& inputs, const Conv2dOptions& options) {
  std::array leaves = inputs;
  for (Tensor& leaf : leaves) leaf = leaf.detach().requires_grad_();
  const Tensor y = conv2d(leaves[0], leaves[1], leaves[2], options);
  const Tensor pulls = (arange(y.numel()) % 3 - 1).reshape(y.shape()).to(y.device(), y.dtype());
  sum(y * pulls).backward();
  return cat({y.detach().flatten(), leaves[0].grad().flatten(), leaves[1].grad().flatten(),
              leaves[2].grad()});
}

// The emulator's cuDNN has no plan for a batch of 3, and refuses to run that for a batch of 5.
TEST_F(CudaConvolution, CudnnAndTheFallbackAgreeWithTheCpu) {
  const std::vector<Conv2dOptions> settings{{},
                                            {.stride = {2, 3}, .padding = {2, 0}},
                                            {.padding = 4, .dilation = {3, 2}},
                                            {.stride = 2, .padding = 1, .groups = 2},
                                            {.stride = 5, .groups = 4}};
  for (const int64_t batch : {0, 1, 2, 3, 5}) {
    for (const DType dtype : {float16, float32, float64}) {
      for (const Conv2dOptions& options : settings) {
        SCOPED_TRACE(testing::Message()
                     << batch << " " << dtype << " " << &options - settings.data());
        expect_as_on_cpu([&](const Tensor& x, const Tensor& w,
                             const Tensor& b) { return convolve({x, w, b}, options); },
                         whole({batch, 4, 7, 8}, dtype),
                         whole({8, 4 / options.groups, 3, 2}, dtype), whole({8}, dtype));
      }
    }
  }
}

void expect_in_both_layouts(const Shape& x, const Shape& weight, const Conv2dOptions& options,
                            DType dtype = float32) {
  for (const bool channels_last : {false, true}) {
    SCOPED_TRACE(testing::Message() << x << weight << dtype << " channels last: " << channels_last);
    const auto laid_out = [&](const Tensor& images) {
      return channels_last ? images.contiguous(MemoryFormat::channels_last) : images;
    };
    expect_as_on_cpu(
        [&](const Tensor& images, const Tensor& filters, const Tensor& bias) {
          return convolve({laid_out(images), laid_out(filters), bias}, options);
        },
        whole(x, dtype), whole(weight, dtype), whole({weight[0]}, dtype));
  }
}

TEST_F(CudaConvolution, EachPixelOfAStrideGathersItsOwnTaps) {
  for (const Size2d stride : {Size2d{2, 2}, {1, 3}, {4, 1}}) {
    // With one tap, or one row, some pixels of a stride meet none or do not exist.
    expect_in_both_layouts({2, 6, 9, 8}, {4, 3, 3, 4},
                           {.stride = stride, .padding = {1, 2}, .groups = 2});
    expect_in_both_layouts({2, 3, 6, 7}, {5, 3, 1, 1}, {.stride = stride});
    expect_in_both_layouts({1, 2, 1, 2}, {3, 2, 3, 2}, {.stride = stride, .padding = 3});
  }
}

TEST_F(CudaConvolution, WindowsAtTheFarthestThatTheyAreGatheredFrom) {
  for (const int64_t side : {4091, 4092}) {
    expect_in_both_layouts({1, 2, 1, side}, {2, 2, 1, 3}, {.padding = {0, 2}, .dilation = 1000});
    expect_in_both_layouts({1, 2, side, 1}, {2, 2, 3, 1}, {.padding = {2, 0}});
  }
}

TEST_F(CudaConvolution, TheWidestTiles) {
  for (const DType dtype : {float32, float64}) {
    const auto op = [](const Tensor& x, const Tensor& w) { return conv2d(x, w); };
    expect_as_on_cpu(op, whole({1, 65, 44, 41}, dtype), whole({65, 65, 2, 4}, dtype));
  }
}

TEST_F(CudaConvolution, DepthwiseInWholePacksAndInParts) {
  for (const DType dtype : {bfloat16, float32, float64}) {
    for (const int64_t channels : {3, 8, 70}) {
      const Shape x{2, channels, 7, 6};
      expect_in_both_layouts(x, {channels, 1, 3, 2}, {.padding = 1, .groups = channels}, dtype);
      expect_in_both_layouts(
          x, {channels, 1, 2, 3},
          {.stride = {2, 3}, .padding = 2, .dilation = {3, 1}, .groups = channels}, dtype);
    }
  }
  // The most taps that shared memory holds, and the most pixels that one block has.
  expect_in_both_layouts({1, 64, 2, 3}, {64, 1, 9, 9}, {.padding = 4, .groups = 64}, float64);
  expect_in_both_layouts({1, 2, 33, 32}, {2, 1, 1, 1}, {.groups = 2});
}

TEST_F(CudaConvolution, ABiasThatSpansMoreThan32Bits) {
  const Tensor bias =
      sparsely_used({3, int64_t{1} << 30}, float32, Device::cuda()).narrow(1, 0, 1).squeeze(1);
  bias.copy_(on_gpu(tensor({1.0, 2.0, 3.0})));
  for (const int64_t groups : {1, 3}) {
    const Tensor y = conv2d(on_gpu(ones({1, 3, 1, 1})), on_gpu(zeros({3, 3 / groups, 1, 1})), bias,
                            {.groups = groups});
    EXPECT_IDENTICAL(y.flatten(), tensor({1.0, 2.0, 3.0}));
  }
}

TEST_F(CudaConvolution, TakesAMisalignedImage) {
  expect_as_on_cpu([](const Tensor& x,
                      const Tensor& w) { return conv2d(x.narrow(0, 1, 50).view({2, 1, 5, 5}), w); },
                   whole({51}), whole({2, 1, 3, 3}));
}

TEST_F(CudaConvolution, AveragePoolingNeverRoundsToTf32) {
  const Tf32Allowed scope;
  for (const int64_t channels : {1, 8}) {
    const Tensor x = on_gpu(full({2, channels, 4, 4}, just_over_one)).requires_grad_();
    const Tensor y = avg_pool2d(x, 2);
    const Tensor g = full_like(y, just_over_one);
    EXPECT_IDENTICAL(y, g);
    EXPECT_IDENTICAL(grad({y}, {x}, {.grad_outputs = {g}})[0], x.detach() / 4);
  }
}

TEST_F(CudaConvolution, KeepsFloat32AndRepeatsByDefault) {
  const Tensor x = on_gpu(full({8, 64, 16, 16}, just_over_one));
  const Tensor identity = on_gpu(eye(64).view({64, 64, 1, 1}));
  {
    const Tf32Allowed scope;
    EXPECT_IDENTICAL(conv2d(x, identity), ones(x.shape()));
  }
  EXPECT_IDENTICAL(conv2d(x, identity), x);

  const std::array inputs{on_gpu(randn({8, 6, 12, 12})), on_gpu(randn({16, 6, 5, 5})),
                          on_gpu(randn({16}))};
  EXPECT_IDENTICAL(convolve(inputs, {}), convolve(inputs, {}));
}

}  // namespace
}  // namespace weft::test
