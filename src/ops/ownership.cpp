// Tensors on borrowed memory, and on frozen memory.

#include "ops/ownership.h"

#include "core/fail.h"
#include "core/packings.h"
#include "core/tensor_impl.h"
#include "dispatch/plug_in.h"
#include "ops/temporaries.h"
#include "weft/core/borrow.h"

namespace weft {
namespace {

Layout borrowed_layout(DType dtype, const Shape& shape, const Strides& strides) {
  Layout layout = contiguous_layout(shape, dtype);
  if (strides.empty()) return layout;
  if (strides.size() != shape.size()) {
    fail<ShapeError>("borrow: shape {} needs {} strides, but got {}", shape, shape.size(), strides);
  }
  constexpr int64_t longest_reach = INT64_MAX / max_rank / element_size(float64);
  for (int d = 0; d < shape.size(); ++d) {
    if (strides[d] < 0) {
      fail<ShapeError>("borrow: strides {} has a negative one; borrow it forwards and flip()",
                       strides);
    }
    if (shape[d] > 0 && strides[d] > longest_reach / shape[d]) {
      fail<ShapeError>("borrow: shape {} with strides {} reaches past all memory", shape, strides);
    }
  }
  layout.strides = strides;
  return layout;
}

/// Gives borrowed memory back, once its owner can safely use it again.
struct Loan {
  ~Loan() {
    try {
      if (stream) {
        make_stream_wait(*stream, device);
      } else if (device.is_cuda()) {
        plug_in_for("borrow", device).finish(device);
      }
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a lost device runs no more kernels.
    }
    if (deleter) deleter(data);
  }

  void* data = nullptr;
  std::function<void(void*)> deleter;
  Device device;
  std::optional<CudaStream> stream;
};

Tensor frozen(Tensor tensor) {
  seal(impl(tensor));
  return tensor;
}

}  // namespace

void seal(TensorImpl& tensor) {
  Storage& storage = *tensor.storage;
  if (!storage.is_borrowed() && tensor.device.is_cpu()) {
    storage.packings = std::make_shared<Packings>(storage.bytes());
    tensor.packings = storage.packings.get();
  }
  tensor.read_only = true;
  storage.frozen = true;
}

Tensor borrow(void* data, DType dtype, const Shape& shape, const BorrowOptions& options) {
  const Layout layout = borrowed_layout(dtype, shape, options.strides);
  if (backend_for(options.device) == nullptr) {
    fail<DeviceError>("borrow: the meta device has no memory; use empty()");
  }
  if (data == nullptr && layout.numel() > 0) {
    fail<Error>("borrow: the pointer is null, but shape {} has elements", shape);
  }
  if (reinterpret_cast<uintptr_t>(data) % element_size(dtype) != 0) {
    fail<Error>("borrow: the pointer is not aligned to the {} bytes of {}; copy the data first",
                element_size(dtype), dtype);
  }

  if (options.stream) {
    if (!options.device.is_cuda()) {
      fail<DeviceError>("borrow: got a stream for memory on {}; name its CUDA device too",
                        options.device);
    }
    wait_for_stream(options.device, *options.stream);
  }

  const auto loan =
      options.deleter.call || options.device.is_cuda() ? std::make_shared<Loan>() : nullptr;
  Tensor tensor = unplaced_tensor(layout, options.device);
  const auto bytes = static_cast<size_t>(layout.extent() * element_size(dtype));
  impl(tensor).place(Ref(new Storage(static_cast<std::byte*>(data), bytes, loan)), 0);
  // Armed last, so that the memory stays the caller's if anything above throws.
  if (loan) {
    loan->data = data;
    loan->deleter = options.deleter.call;
    loan->device = options.device;
    loan->stream = options.stream;
  }
  return tensor;
}

Tensor borrow(const void* data, DType dtype, const Shape& shape, const BorrowOptions& options) {
  return frozen(borrow(const_cast<void*>(data), dtype, shape, options));
}

Tensor exclusively_owned(std::string_view op, Tensor tensor) {
  const bool owned = impl(tensor, op).is_sole_owner();
  return as_new_result(owned ? tensor.detach() : tensor.detach().clone());
}

Tensor Tensor::freeze() const& { return Tensor(*this).freeze(); }

Tensor Tensor::freeze() && {
  const Storage& storage = *impl(*this, "freeze").storage;
  // The owner of borrowed memory could still change it.
  if (storage.frozen && !storage.is_borrowed()) return detach();
  return frozen(exclusively_owned("freeze", std::move(*this)));
}

}  // namespace weft
