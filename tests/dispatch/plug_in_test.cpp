#include <cstdlib>
#include <iostream>

#include "support/expect.h"

namespace weft::test {
namespace {

// The plug-in here is the stand-in, which has two devices. The op harness also runs on it.

TEST(PlugIn, IsTheBestDevice) { EXPECT_EQ(Device::best(), Device::cuda(0)); }

TEST(PlugIn, ValuesAndGradientsCrossDevices) {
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
  EXPECT_FAILS(matmul(first, host.to(Device::cuda(1))), DeviceError, "matmul", "cuda:0", "cuda:1");
  EXPECT_FAILS(cross_entropy(first, tensor({0, 1})), DeviceError, "cross_entropy", "cuda:0", "cpu");
  EXPECT_FAILS(first.span<float>(), DeviceError, "span", "cuda:0");
}

TEST(PlugIn, ADeviceThatItLacksIsRefused) {
  EXPECT_FAILS(ones(1, {.device = Device::cuda(2)}), DeviceError, "cuda:2",
               "last device is cuda:1");
  EXPECT_FAILS(synchronize(Device::cuda(2)), DeviceError, "cuda:2");
}

// NOLINTBEGIN(concurrency-mt-unsafe): no other thread reads the environment.

/// A process loads its plug-in once, so this starts a new one, with `variable` set.
void expect_no_plug_in(const char* variable, const char* value, const char* message) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto try_cuda = [] {
    try {
      ones(1, {.device = Device::cuda()});
    } catch (const DeviceError& error) {
      std::cerr << error.what();
    }
    std::_Exit(Device::best().is_cpu() ? 0 : 1);
  };
  setenv(variable, value, 1);
  EXPECT_EXIT(try_cuda(), testing::ExitedWithCode(0), message);
  unsetenv(variable);
}

// NOLINTEND(concurrency-mt-unsafe)

TEST(PlugIn, AMissingOneIsNamed) {
  expect_no_plug_in("WEFT_PLUGIN_DIR", WEFT_TESTS_DIR,
                    "cuda:0.*tests/libweft_cuda.so does not exist");
}

TEST(PlugIn, ADamagedOneIsNamed) {
  expect_no_plug_in("WEFT_PLUGIN_DIR", WEFT_STAND_IN_DIR "/damaged",
                    "cuda:0.*damaged/libweft_cuda.so");
}

TEST(PlugIn, OneOfAnotherVersionIsRefused) {
  expect_no_plug_in("WEFT_STAND_IN_OUTDATED", "1", "cuda:0.*built for another version");
}

}  // namespace
}  // namespace weft::test
