#include "core/fail.h"
#include "core/pinned.h"
#include "core/tensor_impl.h"
#include "weft/core/typed_view.h"

namespace weft {
namespace {

void require_on_host(std::string_view op, const View& view) {
  if (!view.device.is_cpu()) {
    fail<DeviceError>("{}: the tensor is on {}; move it with to(Device::cpu())", op, view.device);
  }
}

}  // namespace

void fail_undefined(std::string_view op) {
  fail<Error>(
      "{}: got an undefined tensor; it was never assigned, was moved from, or is the grad() of a "
      "tensor that is not a leaf or that backward() has not reached",
      op);
}

bool TensorImpl::is_sole_owner() const {
  if (owners() != 1 || read_only || storage->is_borrowed()) return false;
  if (!base.defined()) return storage->owners() == 1;
  return is_view() && impl(base).owners() == 1 && storage->owners() == 2;
}

void TensorImpl::require_writable(std::string_view op) const {
  if (!read_only) {
    // Pinned memory, which is borrowed, is not fit to write while a GPU is still reading it.
    const auto wait = storage->is_borrowed() && device.is_cpu() ? wait_for_uploads.load() : nullptr;
    if (wait != nullptr) wait(storage->data());
    return;
  }
  fail<Error>(
      "{}: cannot write to a tensor that is {}; read it through a const handle, or write to a "
      "clone()",
      op, storage->frozen ? "frozen" : "held by a read guard");
}

bool TensorImpl::is_view() const {
  return base.defined() && impl(base).storage.get() == storage.get();
}

bool TensorImpl::has_stale_history() const {
  return !is_untracked_view && is_view() && impl(base).rewrites != rewrites;
}

Tensor alias(const TensorImpl& original) {
  Tensor twin = unplaced_tensor(original, original.device);
  impl(twin).place(original.storage, original.offset);
  impl(twin).read_only = original.read_only;
  impl(twin).is_number = original.is_number;
  return twin;
}

Tensor::Tensor(const Tensor& other) noexcept : impl_(other.impl_) {
  if (impl_ != nullptr) impl_->add_owner();
}

void Tensor::release() noexcept {
  if (impl_->drop_owner()) delete impl_;
}

Shape Tensor::shape() const { return impl(*this, "shape").shape; }
Strides Tensor::strides() const { return impl(*this, "strides").strides; }
int64_t Tensor::dim() const { return impl(*this, "dim").rank(); }
int64_t Tensor::numel() const { return impl(*this, "numel").numel(); }
DType Tensor::dtype() const { return impl(*this, "dtype").dtype; }
Device Tensor::device() const { return impl(*this, "device").device; }
Tensor Tensor::detach() const& { return alias(impl(*this, "detach")); }
int64_t Tensor::storage_offset() const { return impl(*this, "storage_offset").offset; }
bool Tensor::is_frozen() const { return impl(*this, "is_frozen").storage->frozen; }

Tensor Tensor::base() const {
  const TensorImpl& self = impl(*this, "base");
  return self.is_view() ? self.base : Tensor();
}

uint64_t Tensor::id() const {
  static constinit std::atomic<uint64_t> ids_given = 0;
  std::atomic<uint64_t>& id = impl(*this, "id").id;
  if (uint64_t none = 0; id == none) id.compare_exchange_strong(none, ++ids_given);
  return id;
}

int64_t Tensor::size(int64_t dim) const {
  const TensorImpl& self = impl(*this, "size");
  if (self.rank() == 0) fail<IndexError>("size: a 0-d tensor has no dimension {}", dim);
  return self.shape[wrap_dim("size", dim, self.rank())];
}

bool Tensor::is_contiguous(MemoryFormat format) const {
  const TensorImpl& self = impl(*this, "is_contiguous");
  if (format == MemoryFormat::contiguous) return self.is_contiguous();
  return self.rank() == 4 && same_order(self, channels_last_layout(self.shape, self.dtype));
}

bool Tensor::requires_grad() const {
  const TensorImpl& self = impl(*this, "requires_grad");
  return self.requires_grad || self.has_stale_history();
}

void* Tensor::address(DType expected, bool for_writing) const {
  const TensorImpl& self = impl(*this, "data");
  if (self.dtype != expected) {
    fail<DTypeError>("data: the tensor is {}, not {}; convert it with to()", self.dtype, expected);
  }
  if (self.device.is_meta()) fail<DeviceError>("data: a meta tensor has no values");
  if (for_writing) {
    self.require_writable("data");
    self.storage->note_write();
  }
  return self.data;
}

void Tensor::require_host_rank(int rank) const {
  const TensorImpl& self = impl(*this, "as");
  require_on_host("as", self);
  if (self.rank() != rank) {
    fail<ShapeError>("as: shape {} has {} dimensions, not {}", self.shape, self.rank(), rank);
  }
}

void detail::fail_out_of_range(const Shape& position, const Shape& shape) {
  fail<IndexError>("at: position {} is out of range for shape {}", position, shape);
}

size_t Tensor::span_size() const {
  const TensorImpl& self = impl(*this, "span");
  require_on_host("span", self);
  if (!self.is_contiguous()) {
    fail<ShapeError>("span: shape {} with strides {} is not contiguous; call contiguous() first",
                     self.shape, self.strides);
  }
  return static_cast<size_t>(self.numel());
}

}  // namespace weft
