#include "ops/conversion.h"

#include "core/fail.h"
#include "dispatch/apply.h"
#include "ops/temporaries.h"

namespace weft {
namespace {

/// Moves a dense tensor to another device.
struct Transfer {
  static constexpr std::string_view name = "to";
  Device device;

  [[nodiscard]] Layout infer(Inputs in) const {
    if (in[0].device.is_meta()) {
      fail<DeviceError>("to: a meta tensor has no values to move to {}", device);
    }
    return in[0];
  }
  [[nodiscard]] static kernel::Transfer kernel(Inputs /*in*/) { return {}; }
  // The engine moves a gradient to its input's device.
  static void derive(Backward& b) { b.give(0, std::move(b.gradient())); }
};

}  // namespace

Layout Copy::infer(Inputs in) const {
  if (!broadcasts_to(in[0].shape, layout.shape)) {
    fail<ShapeError>("{}: cannot broadcast {} to {}", name, in[0].shape, layout.shape);
  }
  return layout;
}

Tensor contiguous_copy(const Tensor& x) {
  return apply(Copy{"contiguous", contiguous_layout(impl(x).shape, impl(x).dtype)}, x);
}

Tensor Tensor::to(DType dtype) const& {
  const Layout& self = impl(*this, "to");
  if (self.dtype == dtype) return *this;
  return as_stand_in(apply(Copy{"to", dense_like(self, dtype)}, *this));
}

Tensor Tensor::to(Device device) const& {
  const View& self = impl(*this, "to");
  if (self.device == device) return *this;
  return as_stand_in(apply(Transfer{device}, self.is_dense() ? *this : clone()));
}

Tensor Tensor::to(Device device, DType dtype) const& {
  // The narrower of the two forms travels.
  const bool narrows = element_size(dtype) < element_size(impl(*this, "to").dtype);
  return narrows ? to(dtype).to(device) : to(device).to(dtype);
}

Tensor Tensor::contiguous(MemoryFormat format) const& {
  const Layout& self = impl(*this, "contiguous");
  if (is_contiguous(format)) return *this;
  if (format == MemoryFormat::contiguous) return as_stand_in(contiguous_copy(*this));
  if (self.rank() != 4) {
    fail<ShapeError>("contiguous: channels_last needs [N, C, H, W], but got {}", self.shape);
  }
  return as_stand_in(
      apply(Copy{"contiguous", channels_last_layout(self.shape, self.dtype)}, *this));
}

Tensor Tensor::clone() const {
  const Layout& self = impl(*this, "clone");
  return apply(Copy{"clone", dense_like(self, self.dtype)}, *this);
}

}  // namespace weft
