#include "support/plug_in.h"

#include <fstream>

#include "support/expect.h"

namespace weft::test {
namespace {

TEST(PlugIn, IsTheBestDevice) { EXPECT_EQ(Device::best(), Device::cuda(0)); }

TEST(PlugIn, ValuesAndGradientsCrossDevices) {
  SKIP_UNLESS_TWO_GPUS();
  const Tensor x = tensor({1.0, 2.0}, {.requires_grad = true});
  const Tensor y = (x.to(Device::cuda(0)) * 3).to(Device::cuda(1));
  sum(y * y).backward();
  EXPECT_EQ(y.device(), Device::cuda(1));
  EXPECT_EQ(x.grad().device(), Device::cpu());
  EXPECT_IDENTICAL(x.grad(), tensor({18.0, 36.0}));
}

TEST(PlugIn, ACopyOrAHostScalarMayMixDevices) {
  const Tensor x = zeros({2, 2}, {.device = Device::cuda()});
  x.transpose(0, 1).copy_(tensor({1, 2}));
  EXPECT_IDENTICAL(x * tensor(2.0), tensor({{2.0, 2.0}, {4.0, 4.0}}));
}

TEST(PlugIn, OtherMixturesAreRefused) {
  const Tensor host = ones({2, 2});
  const Tensor first = host.to(Device::cuda(0));
  EXPECT_FAILS(first + host, DeviceError, "add", "cuda:0", "cpu");
  EXPECT_FAILS(host.add_(sum(first)), DeviceError, "add_", "cuda:0", "cpu");
  EXPECT_FAILS(cross_entropy(first, tensor({0, 1})), DeviceError, "cross_entropy", "cuda:0", "cpu");
  EXPECT_FAILS(first.span<float>(), DeviceError, "span", "cuda:0");
  SKIP_UNLESS_TWO_GPUS();
  EXPECT_FAILS(matmul(first, host.to(Device::cuda(1))), DeviceError, "matmul", "cuda:0", "cuda:1");
}

TEST(PlugIn, ADeviceThatItLacksIsRefused) {
  const Device absent = Device::cuda(cuda_device_count());
  EXPECT_FAILS(ones(1, {.device = absent}), DeviceError, to_string(absent),
               "last device is " + to_string(last_gpu()));
  EXPECT_FAILS(synchronize(absent), DeviceError, to_string(absent));
}

TEST(PlugIn, AMissingOneIsNamed) {
  expect_no_cuda("WEFT_PLUGIN_DIR", WEFT_TESTS_DIR, "cuda:0.*tests/libweft_cuda.so does not exist");
}

TEST(PlugIn, ADamagedOneIsNamed) {
  if (!std::ifstream(WEFT_STAND_IN_DIR "/damaged/libweft_cuda.so")) {
    GTEST_SKIP() << "the damaged plug-in stayed behind in the build folder";
  }
  expect_no_cuda("WEFT_PLUGIN_DIR", WEFT_STAND_IN_DIR "/damaged",
                 "cuda:0.*damaged/libweft_cuda.so");
}

TEST(PlugIn, OneOfAnotherVersionIsRefused) {
  SKIP_UNLESS_STAND_IN();
  expect_no_cuda("WEFT_STAND_IN_OUTDATED", "1", "cuda:0.*built for another version");
}

}  // namespace
}  // namespace weft::test
