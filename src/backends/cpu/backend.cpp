#include "backends/cpu/kernels.h"
#include "core/blocks.h"

namespace weft {
namespace {

class CpuBackend final : public Backend {
 public:
  [[nodiscard]] int device_count() const override { return 1; }

  [[nodiscard]] void* allocate(Device /*device*/, size_t bytes) const override {
    return allocate_block(bytes);
  }
  void release(Device /*device*/, void* block, size_t bytes) const noexcept override {
    free_block(block, bytes);
  }

  void launch(Device /*device*/, const Kernel& kernel, Views inputs, Views outputs) const override {
    std::visit([&](const auto& attributes) { cpu::run(attributes, inputs, outputs); }, kernel);
  }
  void synchronize(Device /*device*/) const override {}
};

constexpr CpuBackend backend;

}  // namespace

const Backend& cpu_backend() { return backend; }

}  // namespace weft
