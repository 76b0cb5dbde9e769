#include "dispatch/anomaly.h"

#include <algorithm>
#include <cmath>

#include "core/convert.h"
#include "core/dtype.h"
#include "dispatch/apply.h"

namespace weft {
namespace {

bool has_nan(const Tensor& tensor) {
  if (!tensor.defined()) return false;
  const View& x = impl(tensor);
  if (!is_floating_point(x.dtype) || x.device.is_meta() || x.numel() == 0) return false;

  // The maximum is NaN if any element is.
  const Tensor largest = allocate({{}, {}, x.dtype}, x.device);
  const Tensor on_host = allocate(impl(largest), Device::cpu());
  launch(kernel::Reduce{kernel::Reduction::max, ~0U}, x.device, {&tensor, 1}, {&largest, 1});
  launch(kernel::Transfer{}, x.device, {&largest, 1}, {&on_host, 1});
  return visit_dtype(
      x.dtype, [&]<class T>() { return std::isnan(convert<double>(*impl(on_host).as<T>())); });
}

}  // namespace

bool any_nan(std::span<const Tensor> tensors) { return std::ranges::any_of(tensors, has_nan); }

}  // namespace weft
