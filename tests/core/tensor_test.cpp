#include <cmath>
#include <thread>

#include "support/expect.h"

namespace weft::test {
namespace {

TEST(Tensor, HandlesShareAndClonesDoNot) {
  const Tensor x = zeros(2);
  Tensor handle = x;
  const Tensor copy = x.clone();
  handle.span<float>()[1] = 5;
  EXPECT_IDENTICAL(x, tensor({0.0, 5.0}));
  EXPECT_IDENTICAL(copy, zeros(2));
  handle = copy;
  EXPECT_IDENTICAL(x, tensor({0.0, 5.0}));
}

TEST(Tensor, ViewsAddressTheirBase) {
  const Tensor x = arange(24).view({2, 3, 4});
  const Tensor part = x[{1, Slice(1), Slice({}, {}, 3)}].transpose(0, 1);
  EXPECT_EQ(part.strides(), (Strides{3, 4}));
  EXPECT_EQ(part.data<int64_t>(), x.data<int64_t>() + 16);
  EXPECT_EQ(part.to_vector<int>(), (std::vector{16, 20, 19, 23}));
  EXPECT_EQ(x[0].expand({5, 3, 4}).strides(), (Strides{0, 4, 1}));

  const Tensor unchanged = x.reshape({6, 4}).contiguous().to(int64).to(Device::cpu());
  EXPECT_EQ(unchanged.data<int64_t>(), x.data<int64_t>());
}

TEST(Tensor, ImagesStayChannelsLastAfterAConvolution) {
  const Tensor y = conv2d(ones({2, 3, 6, 6}), ones({4, 3, 3, 3}));
  EXPECT_EQ(y.strides(), (Strides{64, 1, 16, 4}));
  for (const Tensor& next : {relu(y), y + ones({4, 1, 1}), max_pool2d(y, 2), y.to(float64)}) {
    EXPECT_TRUE(next.is_contiguous(MemoryFormat::channels_last));
  }
}

TEST(Tensor, AnOpWritesIntoADyingTemporaryOnly) {
  Tensor x = ones(100);
  const float* const address = x.data<const float>();
  EXPECT_NE(exp(x).data<const float>(), address);
  EXPECT_NE(exp(x.view({10, 10})).data<const float>(), address);
  EXPECT_NE(exp(x.detach()).data<const float>(), address);
  EXPECT_EQ(exp(std::move(x)).data<const float>(), address);
}

TEST(Tensor, ReadingConverts) {
  EXPECT_EQ(tensor(2.75).item<int>(), 2);
  EXPECT_EQ(tensor({{INT64_MAX}}).item<int64_t>(), INT64_MAX);
  EXPECT_EQ(tensor({0.0, 0.5}).to_vector<bool>(), (std::vector{false, true}));
}

TEST(Tensor, ASizeBeyondMemoryThrowsAndLeavesTheLibraryUsable) {
  EXPECT_FAILS(empty(int64_t{1} << 56), OutOfMemory, "out of memory on cpu", "MiB");
  EXPECT_FAILS(empty({int64_t{1} << 40, int64_t{1} << 40}), ShapeError, "more elements");
  EXPECT_EQ(sum(ones(1000)).item<int>(), 1000);
}

TEST(Device, NamesRoundTrip) {
  for (const char* name : {"cpu", "meta", "cuda:0", "cuda:7"}) {
    EXPECT_EQ(to_string(Device(name)), name);
  }
  EXPECT_EQ(Device("cuda"), Device::cuda(0));
  for (const char* name : {"", "gpu", "cuda:", "cuda:1x", "CPU"}) {
    EXPECT_FAILS(Device{name}, DeviceError, "no device", name);
  }
  EXPECT_FAILS(Device::cuda(-1), DeviceError, "-1");
}

TEST(Device, AScopeNestsAndBelongsToItsThread) {
  {
    const DeviceScope outer(Device::meta());
    {
      const DeviceScope inner(Device::cpu());
      EXPECT_TRUE(ones(1).device().is_cpu());
    }
    EXPECT_TRUE(ones(1).device().is_meta());
    std::thread([] { EXPECT_TRUE(ones(1).device().is_cpu()); }).join();
  }
  EXPECT_TRUE(default_device().is_cpu());
}

TEST(Device, MetaTensorsTakeNoMemoryAndHaveNoValues) {
  const Tensor huge = ones({1 << 24, 1 << 24}, {.device = Device::meta()});
  const Tensor total = sum(matmul(huge, huge));
  EXPECT_FAILS(total.item<float>(), DeviceError, "meta");
  EXPECT_FAILS(total.to_vector<float>(), DeviceError, "meta");
  EXPECT_FAILS(total.data<float>(), DeviceError, "meta");
  EXPECT_FAILS(total.to(Device::cpu()), DeviceError, "meta");
}

TEST(Printing, AlignsValuesInOneNotation) {
  EXPECT_EQ(to_string(tensor({{1, -20}, {3, 4}})), "tensor([[  1, -20],\n        [  3,   4]])");
  EXPECT_EQ(to_string(tensor({1.0, 2.0})), "tensor([1., 2.])");
  EXPECT_EQ(to_string(tensor({0.5, NAN, -INFINITY})), "tensor([0.5000,    nan,   -inf])");
  EXPECT_EQ(to_string(tensor({1e-6, 1.0})), "tensor([1.0000e-06, 1.0000e+00])");
  EXPECT_EQ(to_string(tensor({true, false})), "tensor([ true, false])");
}

TEST(Printing, ElidesAndWraps) {
  EXPECT_EQ(to_string(arange(2000)), "tensor([   0,    1,    2, ..., 1997, 1998, 1999])");
  EXPECT_LT(to_string(ones({}).expand({1 << 20, 1 << 20})).size(), 400U);
  EXPECT_LE(to_string(arange(100)).find('\n'), 80U);
}

TEST(Printing, NamesWhatIsNotTheDefault) {
  EXPECT_EQ(to_string(Tensor()), "tensor(undefined)");
  EXPECT_EQ(to_string(zeros({0, 3})), "tensor([], shape=[0, 3], dtype=float32)");
  EXPECT_EQ(to_string(ones({}, {.dtype = float64, .requires_grad = true})),
            "tensor(1., dtype=float64, requires_grad=true)");
  EXPECT_EQ(to_string(ones(2, {.device = Device::meta()})),
            "tensor(..., shape=[2], dtype=float32, device=meta)");
  EXPECT_EQ(to_string(ones(1, {.device = Device::cuda()})), "tensor([1.], device=cuda:0)");
}

}  // namespace
}  // namespace weft::test
