// Reading a tensor's values on the host.

#include <cstring>

#include "core/dtype.h"
#include "core/fail.h"
#include "core/tensor_impl.h"

namespace weft {
namespace {

Tensor on_host(std::string_view op, const Tensor& tensor) {
  if (impl(tensor, op).device.is_meta()) fail<DeviceError>("{}: a meta tensor has no values", op);
  return tensor.detach().to(Device::cpu());
}

}  // namespace

Scalar Tensor::only_element() const {
  if (const Layout& self = impl(*this, "item"); self.numel() != 1) {
    fail<ShapeError>("item: shape {} has {} elements, not one; use to_vector() or reduce it first",
                     self.shape, self.numel());
  }
  const Tensor host = on_host("item", *this);
  return visit_dtype(dtype(), [&]<class T>() { return Scalar(*impl(host).as<T>()); });
}

void Tensor::read_into(void* destination, DType dtype) const {
  const Tensor host = on_host("to_vector", *this).to(dtype).contiguous();
  const auto bytes = static_cast<size_t>(host.numel() * element_size(dtype));
  if (bytes > 0) std::memcpy(destination, impl(host).data, bytes);
}

}  // namespace weft
