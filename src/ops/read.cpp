// Reading a tensor's values on the host.

#include <cmath>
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
  if (dtype() == bool_) return *impl(host).data != std::byte{0};
  return visit_dtype(dtype(), [&]<class T>() { return Scalar(*impl(host).as<T>()); });
}

int64_t Tensor::only_integer(int64_t lowest, uint64_t highest) const {
  const Scalar value = only_element();
  const double whole = std::trunc(value.to<double>());
  if (value.dtype() != float64 || (whole >= -0x1p63 && whole < 0x1p63)) {
    const auto integer = value.to<int64_t>();
    if (integer < 0 ? integer >= lowest : static_cast<uint64_t>(integer) <= highest) return integer;
  }
  fail<DTypeError>("item: {} is not between {} and {}; read it as a wider type", whole, lowest,
                   highest);
}

void Tensor::read_into(void* destination, DType dtype) const {
  const Tensor host = on_host("to_vector", *this).to(dtype).contiguous();
  const auto bytes = static_cast<size_t>(host.numel() * element_size(dtype));
  if (bytes > 0) std::memcpy(destination, impl(host).data, bytes);
}

}  // namespace weft
