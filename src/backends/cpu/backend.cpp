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
  [[nodiscard]] size_t cached_bytes(Device /*device*/) const override {
    return cached_block_bytes();
  }
  void set_cache_limit(Device /*device*/, std::optional<size_t> bytes) const override {
    limit_block_caches(bytes);
  }
  void empty_cache(Device /*device*/) const override { clear_block_caches(); }

  void launch(Device /*device*/, const Kernel& kernel, Views inputs, Views outputs) const override {
    std::visit([&](const auto& attributes) { cpu::run(attributes, inputs, outputs); }, kernel);
  }
  void synchronize(Device /*device*/) const override {}
};

constexpr CpuBackend backend;

}  // namespace

const Backend& cpu_backend() { return backend; }

}  // namespace weft
