// Sharing memory with other array libraries.

#include <nanobind/ndarray.h>
#include <nanobind/stl/pair.h>

#include <algorithm>
#include <array>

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

/// `Array` is writable or read-only, and so is the tensor.
template <class Array>
Tensor borrowed(const Array& array) {
  if (array.device_type() != nb::device::cpu::value) {
    throw DeviceError("from_dlpack: the array is on DLPack device type " +
                      std::to_string(array.device_type()) + "; move it to the CPU");
  }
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
  return borrow(array.data(), found->dtype, shape, {.strides = strides, .deleter = [array] {}});
}

nb::object capsule_of(nb::handle array) {
  if (PyCapsule_CheckExact(array.ptr())) return nb::borrow(array);
  if (!nb::hasattr(array, "__dlpack__")) {
    nb::raise_type_error("from_dlpack: a %s has no __dlpack__; use tensor() for numbers and lists",
                         nb::inst_name(array).c_str());
  }
  try {
    // Only version 1 can say that the memory is read-only.
    return array.attr("__dlpack__")("max_version"_a = nb::make_tuple(1, 0));
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_TypeError)) throw;
    return array.attr("__dlpack__")();
  }
}

using Pair = std::pair<int, int>;

Pair dlpack_device(const Tensor& x) {
  if (!x.device().is_cpu()) {
    throw nb::buffer_error(
        ("__dlpack__: the tensor is on " + to_string(x.device()) + ", not on the CPU").c_str());
  }
  return {nb::device::cpu::value, 0};
}

nb::object to_dlpack(const Tensor& x, nb::handle /*stream*/, std::optional<Pair> max_version,
                     std::optional<Pair> dl_device, std::optional<bool> copy) {
  const auto [device_type, device_id] = dlpack_device(x);
  if (x.requires_grad()) {
    throw nb::buffer_error("__dlpack__: the tensor requires a gradient; call detach() first");
  }
  // PyTorch ignores DLPack's read-only flag, and would write to frozen memory.
  if (x.is_frozen() && copy == false) {
    throw nb::buffer_error("__dlpack__: a frozen tensor leaves only as a copy; allow one");
  }
  const Tensor shared = x.is_frozen() || copy == true ? x.clone() : x;

  const Element& kind = *std::ranges::find(elements, x.dtype(), &Element::dtype);
  const Shape shape = shared.shape();
  const std::vector<size_t> sizes(shape.begin(), shape.end());
  const nb::ndarray<nb::array_api> array(const_cast<void*>(kind.address(shared)), sizes.size(),
                                         sizes.data(), nb::cast(shared, nb::rv_policy::copy),
                                         shared.strides().begin(), kind.in_dlpack(), device_type,
                                         device_id);
  return nb::cast(array).attr("__dlpack__")("max_version"_a = max_version,
                                            "dl_device"_a = dl_device);
}

}  // namespace

Tensor from_dlpack(nb::handle array) {
  const nb::object capsule = capsule_of(array);
  if (nb::ndarray<> writable; nb::try_cast(capsule, writable, false)) return borrowed(writable);
  if (nb::ndarray<nb::ro> fixed; nb::try_cast(capsule, fixed, false)) return borrowed(fixed);
  throw Error("from_dlpack: this is not a DLPack capsule, or it has been used; make a new one");
}

void bind_dlpack(nb::module_& m, TensorClass& tensor) {
  m.def("from_dlpack", &from_dlpack, "ext_tensor"_a,
        "A tensor on the array's own memory. It is frozen if the array is read-only.");
  tensor.def("__dlpack_device__", &dlpack_device);
  tensor.def("__dlpack__", &to_dlpack, nb::kw_only(), "stream"_a = nb::none(),
             "max_version"_a = nb::none(), "dl_device"_a = nb::none(), "copy"_a = nb::none());
}

}  // namespace weft::python
