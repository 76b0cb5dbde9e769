// Sharing memory with other array libraries.

#include <nanobind/ndarray.h>
#include <nanobind/stl/pair.h>

#include <algorithm>
#include <array>
#include <memory>

#include "bindings.h"
#include "python_data.h"
#include "weft/core/borrow.h"

namespace weft::python {
namespace {

using Code = nb::dlpack::dtype_code;

struct Element {
  DType dtype;
  Code code;
  const void* (*address)(const Tensor&);

  [[nodiscard]] nb::dlpack::dtype in_dlpack() const {
    return {static_cast<uint8_t>(code), static_cast<uint8_t>(element_size(dtype) * 8), 1};
  }
};

/// The address is read as const: asking for a mutable one would count as a write.
template <class T>
constexpr Element element(Code code) {
  return {dtype_of<T>, code, [](const Tensor& x) -> const void* { return x.data<T>(); }};
}

constexpr std::array elements{
    element<bool>(Code::Bool),     element<uint8_t>(Code::UInt),    element<int8_t>(Code::Int),
    element<int16_t>(Code::Int),   element<int32_t>(Code::Int),     element<int64_t>(Code::Int),
    element<Float16>(Code::Float), element<BFloat16>(Code::Bfloat), element<float>(Code::Float),
    element<double>(Code::Float),
};

using Pair = std::pair<int, int>;

/// From DLPack's type and index of a device.
Device device_at(Pair place) {
  switch (place.first) {
    case nb::device::cpu::value:
    case nb::device::cuda_host::value: return Device::cpu();
    case nb::device::cuda::value:
    case nb::device::cuda_managed::value: return Device::cuda(place.second);
    default:
      throw DeviceError("from_dlpack: the array is on DLPack device type " +
                        std::to_string(place.first) + "; move it to the CPU or to a CUDA device");
  }
}

/// `Array` is writable or read-only, and so is the tensor.
template <class Array>
Tensor borrowed(const Array& array) {
  const Device device = device_at({array.device_type(), array.device_id()});
  const auto* const found = std::ranges::find(elements, array.dtype(), &Element::in_dlpack);
  if (found == elements.end()) {
    throw DTypeError("from_dlpack: Weft has no dtype for DLPack type code " +
                     std::to_string(array.dtype().code) + " with " +
                     std::to_string(array.dtype().bits) +
                     " bits; convert to bool, uint8, a signed integer or a real float");
  }
  const Shape shape(std::span(array.shape_ptr(), array.ndim()));
  Strides strides(std::span(array.stride_ptr(), array.ndim()));
  for (int d = 0; d < shape.size(); ++d) {
    if (strides[d] >= 0) continue;
    if (shape[d] > 1 && array.size() > 0) {
      throw ShapeError("from_dlpack: dimension " + std::to_string(d) +
                       " has a negative stride; pass a copy of the array");
    }
    strides[d] = -strides[d];
  }
  // The deleter's copy of `array` is what keeps the memory alive. It takes the GIL when it goes.
  return borrow(array.data(), found->dtype, shape,
                {.strides = strides, .device = device, .deleter = [array] {}});
}

/// Asks a producer on a GPU to make Weft's stream wait for the values.
nb::object capsule_of(nb::handle array) {
  if (!nb::hasattr(array, "__dlpack__")) {
    nb::raise_type_error("from_dlpack: a %s has no __dlpack__; use tensor() for numbers and lists",
                         nb::inst_name(array).c_str());
  }
  nb::dict keywords;
  if (nb::hasattr(array, "__dlpack_device__")) {
    const nb::tuple place(array.attr("__dlpack_device__")());
    const auto number = [&](int i) { return nb::cast<int>(nb::int_(place[i])); };
    if (const Device device = device_at({number(0), number(1)}); device.is_cuda()) {
      keywords["stream"] = reinterpret_cast<uintptr_t>(cuda_stream(device));
    }
  }
  try {
    // Only version 1 can say that the memory is read-only.
    return array.attr("__dlpack__")("max_version"_a = nb::make_tuple(1, 0), **keywords);
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_TypeError)) throw;
    return array.attr("__dlpack__")(**keywords);
  }
}

Tensor from_capsule(nb::handle capsule) {
  if (nb::ndarray<> writable; nb::try_cast(capsule, writable, false)) return borrowed(writable);
  if (nb::ndarray<nb::ro> fixed; nb::try_cast(capsule, fixed, false)) return borrowed(fixed);
  throw Error("from_dlpack: this is not a DLPack capsule, or it has been used; make a new one");
}

Pair dlpack_device(const Tensor& x) {
  if (x.device().is_meta()) throw nb::buffer_error("__dlpack__: a meta tensor has no memory");
  return {x.device().is_cuda() ? nb::device::cuda::value : nb::device::cpu::value,
          x.device().index()};
}

/// The protocol's numbers are CUDA's own handles, but for `None` and -1.
void make_consumer_wait(std::optional<intptr_t> stream, Device device) {
  if (stream == -1 || (!stream && device.is_cpu())) return;
  if (device.is_cpu() || (stream && *stream <= 0)) {
    throw nb::value_error(("__dlpack__: stream " + std::to_string(*stream) + " means nothing on " +
                           to_string(device) + "; pass None for the default")
                              .c_str());
  }
  make_stream_wait(stream_at(stream.value_or(0)), device);
}

/// Keeps a tensor alive for a consumer, whose kernels may outlast its hold on it. They are waited
/// for on the default stream alone, because any other may have been destroyed by then.
nb::capsule keeper_of(const Tensor& x) {
  const auto let_go = [](void* kept) noexcept {
    const std::unique_ptr<Tensor> tensor(static_cast<Tensor*>(kept));
    try {
      if (tensor->device().is_cuda()) wait_for_stream(tensor->device(), nullptr);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a lost device runs no more kernels.
    }
  };
  return {new Tensor(x), let_go};
}

nb::object to_dlpack(const Tensor& x, std::optional<intptr_t> stream,
                     std::optional<Pair> max_version, std::optional<Pair> dl_device,
                     std::optional<bool> copy) {
  const Pair own = dlpack_device(x);
  const auto [device_type, device_id] = dl_device.value_or(own);
  if (device_type != nb::device::cpu::value && device_type != nb::device::cuda::value) {
    throw nb::buffer_error("__dlpack__: dl_device must be the CPU or a CUDA device");
  }
  if (x.requires_grad()) {
    throw nb::buffer_error("__dlpack__: the tensor requires a gradient; call detach() first");
  }
  // PyTorch ignores DLPack's read-only flag, and would write to frozen memory.
  if (x.is_frozen() && copy == false) {
    throw nb::buffer_error("__dlpack__: a frozen tensor leaves only as a copy; allow one");
  }
  const Device device = device_at({device_type, device_id});
  if (device != x.device() && copy == false) {
    throw nb::buffer_error("__dlpack__: only a copy can be on another device; allow one");
  }
  const bool clones = device == x.device() && (x.is_frozen() || copy == true);
  const Tensor shared = clones ? x.clone() : x.to(device);
  make_consumer_wait(stream, device);

  const Element& kind = *std::ranges::find(elements, x.dtype(), &Element::dtype);
  const Shape shape = shared.shape();
  const std::vector<size_t> sizes(shape.begin(), shape.end());
  const nb::ndarray<nb::array_api> array(const_cast<void*>(kind.address(shared)), sizes.size(),
                                         sizes.data(), keeper_of(shared), shared.strides().begin(),
                                         kind.in_dlpack(), device_type, device_id);
  return nb::cast(array).attr("__dlpack__")("max_version"_a = max_version);
}

}  // namespace

Tensor from_dlpack(nb::handle array) {
  if (!PyCapsule_CheckExact(array.ptr())) return from_capsule(capsule_of(array));
  // A bare capsule was made with no word of Weft's stream, so most likely for the default one.
  Tensor x = from_capsule(array);
  if (x.device().is_cuda()) wait_for_stream(x.device(), nullptr);
  return x;
}

void bind_dlpack(nb::module_& m, TensorClass& tensor) {
  m.def("from_dlpack", &from_dlpack, "ext_tensor"_a,
        "A tensor on the array's own memory. It is frozen if the array is read-only.");
  tensor.def("__dlpack_device__", &dlpack_device);
  tensor.def("__dlpack__", &to_dlpack, nb::kw_only(), "stream"_a = nb::none(),
             "max_version"_a = nb::none(), "dl_device"_a = nb::none(), "copy"_a = nb::none());
}

}  // namespace weft::python
