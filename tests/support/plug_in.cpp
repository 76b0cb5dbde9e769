#include "support/plug_in.h"

#include <dlfcn.h>
#include <sys/mman.h>

#include <cstdlib>
#include <iostream>

#include "support/expect.h"

// NOLINTBEGIN(concurrency-mt-unsafe): no other thread reads the environment.

namespace weft::test {
namespace {

constexpr const char* folder_variable = "WEFT_PLUGIN_DIR";

/// Empty for the stand-in.
const std::string& chosen_folder() {
  static const char* const value = std::getenv(folder_variable);
  static const std::string folder = value != nullptr ? value : "";
  return folder;
}

void limit_gpu_caches(std::optional<size_t> bytes) {
  for (int i = 0; i < cuda_device_count(); ++i) set_cache_limit(bytes, Device::cuda(i));
}

}  // namespace

void load_plug_in() {
  if (!uses_stand_in()) return;
  setenv(folder_variable, WEFT_STAND_IN_DIR, 1);
  static_cast<void>(Device::best());
  unsetenv(folder_variable);
}

bool uses_stand_in() { return chosen_folder().empty(); }

void* emulated_function(const char* name) {
  if (uses_stand_in()) return nullptr;
  static_cast<void>(Device::best());
  void* const library =
      dlopen((chosen_folder() + "/libweft_cuda.so").c_str(), RTLD_NOW | RTLD_NOLOAD);
  return library != nullptr ? dlsym(library, name) : nullptr;
}

bool uses_emulator() { return emulated_function("cudaGetDeviceCount") != nullptr; }

Device last_gpu() { return Device::cuda(std::max(cuda_device_count() - 1, 0)); }

// Any limit stops the reuse, and with a large one a card's pool keeps its memory.
FreshGpuBlocks::FreshGpuBlocks() { limit_gpu_caches(size_t{1} << 32); }
FreshGpuBlocks::~FreshGpuBlocks() { limit_gpu_caches(std::nullopt); }

Tensor sparsely_used(const Shape& shape, DType dtype, Device device) {
  if (!uses_emulator()) return empty(shape, {.dtype = dtype, .device = device});
  // Its device memory is the host's, where pages that are never touched take no room.
  const size_t bytes = empty(shape, {.device = Device::meta()}).numel() * element_size(dtype);
  void* const pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return borrow(pages, dtype, shape, {.device = device, .deleter = [=] { munmap(pages, bytes); }});
}

void expect_no_cuda(const char* variable, const char* value, const char* pattern) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto try_cuda = [] {
    try {
      ones(1, {.device = Device::cuda()});
    } catch (const DeviceError& error) {
      std::cerr << error.what();
    }
    const bool runs_on_cpu = sum(ones(3, {.device = Device::best()})).device().is_cpu();
    std::_Exit(runs_on_cpu && cuda_device_count() == 0 ? 0 : 1);
  };
  const char* const set = std::getenv(variable);
  const std::optional<std::string> before = set != nullptr ? set : std::optional<std::string>();
  setenv(variable, value, 1);
  EXPECT_EXIT(try_cuda(), testing::ExitedWithCode(0), pattern);
  before ? setenv(variable, before->c_str(), 1) : unsetenv(variable);
}

}  // namespace weft::test

// NOLINTEND(concurrency-mt-unsafe)
