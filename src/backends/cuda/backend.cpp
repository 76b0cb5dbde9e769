// The plug-in's face: its entry point, and the back end that it hands out.

#include <atomic>
#include <string>

#include "backends/cuda/kernels.h"
#include "backends/cuda/pinned.h"
#include "core/fail.h"
#include "dispatch/plug_in.h"

namespace weft::cuda {
namespace {

/// A device, which is current for as long as this lives.
class Using {
 public:
  explicit Using(Device device) : gpu_(Gpu::at(device)), current_(device.index()) {
    last_index.store(device.index(), std::memory_order_relaxed);
  }

  static inline constinit std::atomic<int> last_index = 0;

  Gpu* operator->() const { return &gpu_; }
  Gpu& operator*() const { return gpu_; }

 private:
  Gpu& gpu_;
  CurrentContext current_;
};

class CudaBackend final : public PlugIn {
 public:
  explicit CudaBackend(int device_count) : device_count_(device_count) { attach_to_driver(); }

  [[nodiscard]] int device_count() const override { return device_count_; }

  [[nodiscard]] void* allocate(Device device, size_t bytes) const override {
    return Using(device)->allocate(bytes);
  }
  void release(Device device, void* block, size_t bytes) const noexcept override {
    if (!is_forked_child()) Using(device)->release(block, bytes);
  }
  [[nodiscard]] size_t cached_bytes(Device device) const override {
    return Using(device)->cached_bytes();
  }
  void set_cache_limit(Device device, std::optional<size_t> bytes) const override {
    Using(device)->set_cache_limit(bytes.value_or(SIZE_MAX));
  }
  void empty_cache(Device device) const override {
    const Using gpu(device);
    gpu->empty_cache();
    empty_pinned_cache();
  }

  void launch(Device device, const Kernel& kernel, Views inputs, Views outputs) const override {
    const Using gpu(device);
    std::unique_lock lock(gpu->launch_mutex(), std::defer_lock);
    if (!std::holds_alternative<kernel::Transfer>(kernel)) lock.lock();
    std::visit([&](const auto& attributes) { run(*gpu, attributes, inputs, outputs); }, kernel);
  }
  void synchronize(Device device) const override { Using(device)->wait(); }

  [[nodiscard]] CudaStream stream(Device device) const override { return Gpu::at(device).stream(); }
  void order_streams(Device device, CudaStream first, CudaStream second) const override {
    const Using gpu(device);
    cuda::order_streams(first, second);
  }
  void finish(Device device) const override { wait_for(Using(device)->stream()); }

  [[nodiscard]] void* allocate_pinned(size_t bytes) const override {
    // In a thread with no current device, the runtime would start a context on GPU 0.
    const Using gpu(Device::cuda(Using::last_index.load(std::memory_order_relaxed)));
    return cuda::allocate_pinned(bytes);
  }
  // Tensors on the CPU lead to these three, and have to go on working in a forked child.
  void release_pinned(void* block) const noexcept override {
    if (!is_forked_child()) cuda::release_pinned(block);
  }
  [[nodiscard]] bool is_pinned(const void* address) const override {
    return !is_forked_child() && cuda::is_pinned(address);
  }
  void wait_for_uploads_from(const void* address) const override {
    if (!is_forked_child()) cuda::wait_for_uploads_from(address);
  }

 private:
  int device_count_;
};

/// Throws the reason if there is none to use. It starts no context, and loads no other library.
int count_devices() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaErrorInsufficientDriver || status == cudaErrorStubLibrary) {
    fail<DeviceError>("this machine has no NVIDIA driver, or one too old for CUDA {}",
                      CUDART_VERSION / 1000);
  }
  if (status == cudaErrorNoDevice) {
    fail<DeviceError>("the NVIDIA driver finds no GPU, or CUDA_VISIBLE_DEVICES hides them all");
  }
  check(status, "looking for GPUs");
  if (const std::string why = why_unusable(0); !why.empty()) throw DeviceError(why);
  return count;
}

}  // namespace

void run(Gpu& gpu, const kernel::UserLoop& /*op*/, Views /*in*/, Views /*out*/) {
  fail<DeviceError>("elementwise: a C++ function cannot run on {}; write it in ops", gpu.device());
}

}  // namespace weft::cuda

extern "C" WEFT_API const weft::PlugIn* weft_backend(int version, const char** reason) {
  if (version != weft::backend_version) {
    *reason = "libweft_cuda.so was built for another version of Weft";
    return nullptr;
  }
  try {
    static const weft::cuda::CudaBackend backend(weft::cuda::count_devices());
    return &backend;
  } catch (const weft::Error& error) {
    static const std::string why_not = error.what();
    *reason = why_not.c_str();
    return nullptr;
  }
}
