// Pinned memory is borrowed from the plug-in, so no op takes it over from a dying temporary.

#include "core/pinned.h"

#include "core/fail.h"
#include "core/tensor_impl.h"
#include "dispatch/plug_in.h"
#include "weft/core/borrow.h"
#include "weft/core/cuda.h"

namespace weft {
namespace {

const PlugIn& plug_in() { return plug_in_for("pin_memory", Device::cuda()); }

}  // namespace

Tensor pin_memory(const Tensor& tensor) {
  const View& source = impl(tensor, "pin_memory");
  if (!source.device.is_cpu()) {
    fail<DeviceError>("pin_memory: the tensor is on {}; only the CPU's memory can be pinned",
                      source.device);
  }
  if (is_pinned(tensor)) return tensor;

  const Layout layout = dense_like(source, source.dtype);
  const auto release = [](void* block) { plug_in().release_pinned(block); };
  std::unique_ptr<void, decltype(release)> block(
      plug_in().allocate_pinned(static_cast<size_t>(layout.numel() * element_size(layout.dtype))));
  wait_for_uploads = [](const void* address) { plug_in().wait_for_uploads_from(address); };
  Tensor pinned = borrow(block.get(), layout.dtype, layout.shape,
                         {.strides = layout.strides, .deleter = release});
  static_cast<void>(block.release());  // The tensor has it now.
  pinned.copy_(tensor);
  return pinned;
}

bool is_pinned(const Tensor& tensor) {
  const TensorImpl& self = impl(tensor, "is_pinned");
  // Where nothing has been pinned, there is no need to load the plug-in.
  return wait_for_uploads != nullptr && self.device.is_cpu() &&
         plug_in().is_pinned(self.storage->data());
}

}  // namespace weft
