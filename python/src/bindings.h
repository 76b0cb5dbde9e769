#pragma once

// What the binding files share. Names, keywords and their order are PyTorch's.

#include <bit>
#include <initializer_list>
#include <optional>
#include <string>
#include <utility>

#include "casters.h"
#include "weft/core/cuda.h"
#include "weft/core/error.h"
#include "weft/core/random.h"

namespace weft::python {

using namespace nb::literals;

using TensorClass = nb::class_<Tensor>;
using OptionalDType = std::optional<DType>;
/// Python names a device by its string: "cpu", "meta" or "cuda:1".
using DeviceName = std::optional<std::string>;

void bind_core(nb::module_& m);
void bind_tensor(nb::module_& m, TensorClass& tensor);
void bind_operators(TensorClass& tensor);
void bind_subscripts(TensorClass& tensor);
void bind_dlpack(nb::module_& m, TensorClass& tensor);
void bind_devices(nb::module_& m, TensorClass& tensor);
void bind_autograd(nb::module_& m, TensorClass& tensor);
void bind_creation(nb::module_& m);
void bind_random(nb::module_& m, TensorClass& tensor);
void bind_elementwise(nb::module_& m);
void bind_reductions(nb::module_& m);
void bind_shapes(nb::module_& m);
void bind_products(nb::module_& m);
void bind_windows(nb::module_& m);
void bind_layers(nb::module_& m);
void bind_losses(nb::module_& m);
void bind_files(nb::module_& m);

/// Binds a function of a module or a method of a class, which other Python threads run beside.
/// It must not touch a Python object.
template <class Scope, class Function, class... Extra>
void def(Scope& scope, const char* name, Function function, const Extra&... extra) {
  scope.def(name, std::move(function), extra..., nb::call_guard<nb::gil_scoped_release>());
}

/// Makes a write return the Python object that it was called on.
inline constexpr auto returns_self = nb::rv_policy::none;

/// A row of a table of ops that share a signature, and so share their compiled binding.
template <class Signature>
struct Named {
  const char* name;
  Signature* op;
};
template <class Signature>
using Table = std::initializer_list<Named<Signature>>;

[[nodiscard]] inline std::optional<Device> device_named(const DeviceName& name) {
  return name ? std::optional(Device(*name)) : std::nullopt;
}

/// Python names a CUDA stream by its handle, as `torch.cuda.Stream.cuda_stream` does.
[[nodiscard]] inline CudaStream stream_at(uintptr_t handle) {
  return std::bit_cast<CudaStream>(handle);
}

/// An absent tensor is Python's `None`.
[[nodiscard]] inline std::optional<Tensor> or_none(Tensor tensor) {
  return tensor.defined() ? std::optional(std::move(tensor)) : std::nullopt;
}

/// An argument that may be `None`.
using Maybe = const std::optional<Tensor>&;
[[nodiscard]] inline Tensor or_absent(Maybe tensor) { return tensor.value_or(Tensor()); }

/// The sizes of a call such as `zeros(2, 3)`.
[[nodiscard]] inline Shape shape_from(const nb::args& sizes) {
  const auto integers = as_integers(sizes);
  if (!integers) throw nb::next_overload();
  return *integers;
}

/// The tensors of a call such as `einsum("i,i", a, b)`, or `einsum("i,i", [a, b])`.
[[nodiscard]] inline std::vector<Tensor> tensors_from(const nb::args& given) {
  const bool in_list = given.size() == 1 && !nb::isinstance<Tensor>(given[0]);
  std::vector<Tensor> tensors;
  if (!nb::try_cast(in_list ? nb::handle(given[0]) : nb::handle(given), tensors))
    throw nb::next_overload();
  return tensors;
}

/// The value of the enum that PyTorch spells as the string `given`.
template <class Enum>
[[nodiscard]] Enum choose(const char* op, const std::string& given,
                          std::initializer_list<std::pair<const char*, Enum>> choices) {
  std::string names;
  for (const auto& [name, value] : choices) {
    if (given == name) return value;
    names += (names.empty() ? "'" : ", '") + std::string(name) + "'";
  }
  throw Error(std::string(op) + ": got '" + given + "'; use one of " + names);
}

}  // namespace weft::python
