// A stand-in for a GPU plug-in, with no CUDA in it. Its two devices keep their memory on the host,
// behind addresses that fault when read, and run the CPU's kernels. So it shows whether the library
// keeps to the back-end boundary, and nothing about any GPU. It is never installed.

#include "stand_in/stand_in.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

#include "dispatch/plug_in.h"

extern "C" {
WEFT_API weft::test::LaunchLog weft_stand_in_log;
}

namespace weft::test {
namespace {

/// New blocks and the guards around them are full of this, which is NaN in every real dtype.
constexpr std::byte poison{0xFF};
constexpr size_t guard_bytes = 64;

/// Above the host's address space, and below the top byte that Arm ignores.
constexpr int device_shift = 52;

std::byte* toggle_device_bits(void* pointer, Device device) {
  const uintptr_t bits = static_cast<uintptr_t>(device.index() + 1) << device_shift;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): an address that the host cannot use is the point.
  return reinterpret_cast<std::byte*>(reinterpret_cast<uintptr_t>(pointer) ^ bits);
}

void require(bool promise, const char* broken) {
  if (!promise) throw std::logic_error(std::string("stand-in: ") + broken);
}

/// The views of a launch, as the CPU's kernels can use them.
class HostViews {
 public:
  HostViews(Views views, Device device, bool (*may_be_on_host)(const View&))
      : copies_(static_cast<size_t>(views.size())), pointers_(copies_.size()) {
    for (int i = 0; i < views.size(); ++i) {
      if (views.optional(i) == nullptr) continue;
      View& copy = copies_[i] = views[i];
      pointers_[i] = &copy;
      if (copy.device.is_cpu() && may_be_on_host(copy)) continue;

      require(copy.device == device, "a view is not on the device of its launch");
      if (copy.data != nullptr) copy.data = toggle_device_bits(copy.data, device);
      require(reinterpret_cast<uintptr_t>(copy.data) >> device_shift == 0,
              "a view's address is not from its device");
      copy.device = Device::cpu();
    }
  }

  [[nodiscard]] Views get() const { return {pointers_}; }

 private:
  std::vector<View> copies_;
  std::vector<const View*> pointers_;
};

class StandIn final : public PlugIn {
 public:
  [[nodiscard]] int device_count() const override { return 2; }

  [[nodiscard]] void* allocate(Device device, size_t bytes) const override {
    const size_t total = bytes + 2 * guard_bytes;
    auto* const start = static_cast<std::byte*>(cpu_backend().allocate(Device::cpu(), total));
    std::fill_n(start, total, poison);
    return toggle_device_bits(start + guard_bytes, device);
  }

  void release(Device device, void* block, size_t bytes) const noexcept override {
    std::byte* const start = toggle_device_bits(block, device) - guard_bytes;
    for (const std::byte* guard : {start, start + guard_bytes + bytes}) {
      if (std::count(guard, guard + guard_bytes, poison) == guard_bytes) continue;
      static_cast<void>(std::fputs("stand-in: a kernel wrote outside its tensor\n", stderr));
      std::abort();
    }
    cpu_backend().release(Device::cpu(), start, bytes + 2 * guard_bytes);
  }

  // It keeps no cache of its own.
  [[nodiscard]] size_t cached_bytes(Device /*device*/) const override { return 0; }
  void set_cache_limit(Device /*device*/, std::optional<size_t> /*bytes*/) const override {}
  void empty_cache(Device /*device*/) const override {}

  void launch(Device device, const Kernel& kernel, Views inputs, Views outputs) const override {
    weft_stand_in_log.kernels[kernel.index()] = true;
    if (std::holds_alternative<kernel::Transfer>(kernel)) {
      transfer(inputs[0], outputs[0]);
      return;
    }

    bool (*const never)(const View&) = [](const View& /*view*/) { return false; };
    auto* input_may_be_on_host = never;
    if (const auto* elementwise = std::get_if<kernel::Elementwise>(&kernel)) {
      weft_stand_in_log.formulas[static_cast<size_t>(elementwise->formula)] = true;
      input_may_be_on_host = [](const View& view) { return view.rank() == 0; };
    }
    cpu_backend().launch(Device::cpu(), kernel,
                         HostViews(inputs, device, input_may_be_on_host).get(),
                         HostViews(outputs, device, never).get());
  }

  // Its work is done when a launch returns, so there is nothing to wait for or to pin.
  void synchronize(Device /*device*/) const override {}
  void finish(Device /*device*/) const override {}
  [[nodiscard]] CudaStream stream(Device /*device*/) const override { return nullptr; }
  void order_streams(Device /*device*/, CudaStream /*first*/,
                     CudaStream /*second*/) const override {}
  [[nodiscard]] void* allocate_pinned(size_t bytes) const override { return operator new(bytes); }
  void release_pinned(void* block) const noexcept override { operator delete(block); }
  [[nodiscard]] bool is_pinned(const void* /*address*/) const override { return false; }
  void wait_for_uploads_from(const void* /*address*/) const override {}

 private:
  static void transfer(const View& from, const View& to) {
    require(from.dtype == to.dtype && from.shape == to.shape, "a transfer converts or broadcasts");
    for (int d = 0; d < from.rank(); ++d) {
      require(from.shape[d] == 1 || from.strides[d] == to.strides[d], "a transfer reorders");
    }
    const auto address = [](const View& view) {
      return view.device.is_cpu() ? view.data : toggle_device_bits(view.data, view.device);
    };
    std::memcpy(address(to), address(from),
                static_cast<size_t>(to.numel() * element_size(to.dtype)));
  }
};

}  // namespace
}  // namespace weft::test

extern "C" WEFT_API const weft::PlugIn* weft_backend(int version, const char** reason) {
  // Lets a test see what a plug-in left over from another release does.
  const bool outdated = secure_getenv("WEFT_STAND_IN_OUTDATED") != nullptr;
  if (version != weft::backend_version - (outdated ? 1 : 0)) {
    *reason = "the stand-in plug-in was built for another version of Weft";
    return nullptr;
  }
  static constinit const weft::test::StandIn backend;
  return &backend;
}
