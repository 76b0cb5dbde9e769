#pragma once

#include <gtest/gtest.h>

#include "weft/core/cuda.h"

/// Skips a test whose subject is the CUDA plug-in's own code, emulated or on a card.
#define SKIP_ON_STAND_IN()           \
  if (::weft::test::uses_stand_in()) \
  GTEST_SKIP() << "it needs the CUDA plug-in, which the cuda-emulated tests load"

#define SKIP_UNLESS_STAND_IN()        \
  if (!::weft::test::uses_stand_in()) \
  GTEST_SKIP() << "it needs the stand-in, and WEFT_PLUGIN_DIR names another plug-in"

#define SKIP_UNLESS_TWO_GPUS() \
  if (::weft::cuda_device_count() < 2) GTEST_SKIP() << "it needs two GPUs"

// Which plug-in the tests run on: the one in WEFT_PLUGIN_DIR, or else the stand-in.
namespace weft::test {

/// Makes it this process's plug-in. The programs that tests start do not inherit the stand-in.
void load_plug_in();

[[nodiscard]] bool uses_stand_in();

/// Null unless the plug-in is the emulated one, which exports its imitation of CUDA's runtime.
[[nodiscard]] void* emulated_function(const char* name);
[[nodiscard]] bool uses_emulator();

/// Where tests put their tensors, so that a result that strays to the first GPU shows.
[[nodiscard]] Device last_gpu();

/// A reused block might hold the right answer already. The emulator fills a new one with NaN.
class FreshGpuBlocks {
 public:
  FreshGpuBlocks();
  ~FreshGpuBlocks();
  FreshGpuBlocks(const FreshGpuBlocks&) = delete;
  FreshGpuBlocks& operator=(const FreshGpuBlocks&) = delete;
};

/// The fixture for tests of the CUDA plug-in's kernels.
class CudaKernelTest : public testing::Test {
 protected:
  void SetUp() override { SKIP_ON_STAND_IN(); }

 private:
  FreshGpuBlocks fresh_blocks_;
};

/// An uninitialised tensor of gigabytes, of which a test touches little.
[[nodiscard]] Tensor sparsely_used(const Shape& shape, DType dtype, Device device);

/// A new process with `variable` set has no CUDA, and says why in words that match `pattern`.
void expect_no_cuda(const char* variable, const char* value, const char* pattern);

}  // namespace weft::test
