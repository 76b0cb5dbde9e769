// Tensor's properties, conversions, views and writes.

#include "bindings.h"
#include "weft/core/print.h"

namespace weft::python {
namespace {

nb::object item(const Tensor& x) {
  if (x.dtype() == bool_) return nb::cast(x.item<bool>());
  return is_floating_point(x.dtype()) ? nb::cast(x.item<double>()) : nb::cast(x.item<int64_t>());
}

/// The next elements from `next`, as lists nested from dimension `dim` inwards.
template <class Iterator>
nb::object nested(Iterator& next, const Shape& shape, int dim) {
  if (dim == shape.size()) return nb::cast(*next++);
  nb::list entries;
  for (int64_t i = 0; i < shape[dim]; ++i) entries.append(nested(next, shape, dim + 1));
  return entries;
}

template <class T>
nb::object to_list(const Tensor& x) {
  const std::vector<T> values = x.to_vector<T>();
  auto next = values.begin();
  return nested(next, x.shape(), 0);
}

void bind_properties(TensorClass& tensor) {
  tensor.def_prop_ro("shape", &Tensor::shape)
      .def_prop_ro("ndim", &Tensor::dim)
      .def_prop_ro("dtype", &Tensor::dtype)
      .def_prop_ro("device", [](const Tensor& x) { return to_string(x.device()); })
      .def("dim", &Tensor::dim)
      .def("numel", &Tensor::numel)
      .def("storage_offset", &Tensor::storage_offset)
      .def("size", &Tensor::shape)
      .def("size", &Tensor::size, "dim"_a)
      .def("stride", &Tensor::strides)
      .def("is_contiguous", [](const Tensor& x) { return x.is_contiguous(); })
      .def("is_frozen", &Tensor::is_frozen)
      .def("__len__", [](const Tensor& x) {
        if (x.dim() == 0) throw nb::type_error("len: a 0-d tensor has no length");
        return x.size(0);
      });
}

void bind_reading(TensorClass& tensor) {
  tensor.def("item", &item, nb::sig("def item(self) -> float"))
      .def("__bool__", [](const Tensor& x) { return x.item<bool>(); })
      .def("__int__", [](const Tensor& x) { return nb::int_(item(x)); })
      .def("__float__", [](const Tensor& x) { return x.item<double>(); })
      .def("__repr__", [](const Tensor& x) { return to_string(x); });
  const auto tolist = [](const Tensor& x) {
    if (x.dtype() == bool_) return to_list<bool>(x);
    return is_floating_point(x.dtype()) ? to_list<double>(x) : to_list<int64_t>(x);
  };
  tensor.def("tolist", tolist, nb::sig("def tolist(self) -> typing.Any"));
}

/// Binds `x.name(...)` and `weft.name(x, ...)`.
template <class Function, class... Extra>
void def_both(nb::module_& m, TensorClass& tensor, const char* name, Function function,
              const Extra&... extra) {
  def(tensor, name, +function, extra...);
  def(m, name, +function, "input"_a, extra...);
}

void bind_conversions(nb::module_& m, TensorClass& tensor) {
  const auto to_dtype = [](const Tensor& x, DType dtype) { return x.to(dtype); };
  def(tensor, "to", to_dtype, "dtype"_a);
  const auto to_device = [](const Tensor& x, const std::string& device, OptionalDType dtype) {
    return x.to(Device(device), dtype.value_or(x.dtype()));
  };
  def(tensor, "to", to_device, "device"_a, "dtype"_a = nb::none());
  def(tensor, "contiguous", +[](const Tensor& x) { return x.contiguous(); });
  def(tensor, "freeze", +[](const Tensor& x) { return x.freeze(); });
  def_both(m, tensor, "clone", [](const Tensor& x) { return x.clone(); });
  def_both(m, tensor, "detach", [](const Tensor& x) { return x.detach(); });
}

void bind_views(nb::module_& m, TensorClass& tensor) {
  using Self = const Tensor&;
  using Reshape = Tensor(Self, const Shape&);
  const auto def_reshape = [&](const char* name, const char* keyword, Reshape* op) {
    def(tensor, name, op, nb::arg(keyword));
    tensor.def(name, [op](Self x, const nb::args& sizes) { return op(x, shape_from(sizes)); });
  };
  Reshape* const reshape = [](Self x, const Shape& shape) { return x.reshape(shape); };
  Reshape* const permute = [](Self x, const Dims& dims) { return x.permute(dims); };
  def_reshape("view", "size", [](Self x, const Shape& size) { return x.view(size); });
  def_reshape("expand", "size", [](Self x, const Shape& size) { return x.expand(size); });
  def_reshape("reshape", "shape", reshape);
  def_reshape("permute", "dims", permute);
  def(m, "reshape", reshape, "input"_a, "shape"_a);
  def(m, "permute", permute, "input"_a, "dims"_a);

  const auto flatten = [](Self x, int64_t start, int64_t end) { return x.flatten(start, end); };
  def_both(m, tensor, "flatten", flatten, "start_dim"_a = 0, "end_dim"_a = -1);
  const auto transpose = [](Self x, int64_t dim0, int64_t dim1) { return x.transpose(dim0, dim1); };
  def_both(m, tensor, "transpose", transpose, "dim0"_a, "dim1"_a);
  def_both(m, tensor, "squeeze", [](Self x) { return x.squeeze(); });
  def_both(m, tensor, "squeeze", [](Self x, const Dims& dim) { return x.squeeze(dim); }, "dim"_a);
  def_both(m, tensor, "unsqueeze", [](Self x, int64_t dim) { return x.unsqueeze(dim); }, "dim"_a);
  const auto narrow = [](Self x, int64_t dim, int64_t start, int64_t length) {
    return x.narrow(dim, start, length);
  };
  def_both(m, tensor, "narrow", narrow, "dim"_a, "start"_a, "length"_a);
}

void bind_writes(TensorClass& tensor) {
  using Self = const Tensor&;
  const auto copy = [](Self x, Self source) -> Self { return x.copy_(source); };
  def(tensor, "copy_", copy, "other"_a, returns_self);
  const auto fill = [](Self x, Scalar value) -> Self { return x.fill_(value); };
  def(tensor, "fill_", fill, "value"_a, returns_self);
  def(tensor, "zero_", [](Self x) -> Self { return x.zero_(); }, returns_self);

  for (const auto& [name, op] : Table<Self(Self, Operand, Scalar)>{
           {"add_", [](Self x, Operand y, Scalar a) -> Self { return x.add_(y, {.alpha = a}); }},
           {"sub_", [](Self x, Operand y, Scalar a) -> Self { return x.sub_(y, {.alpha = a}); }},
       }) {
    def(tensor, name, op, "other"_a, nb::kw_only(), "alpha"_a = 1, returns_self);
  }
  for (const auto& [name, op] : Table<Self(Self, Operand)>{
           {"mul_", [](Self x, Operand y) -> Self { return x.mul_(std::move(y)); }},
           {"div_", [](Self x, Operand y) -> Self { return x.div_(std::move(y)); }},
       }) {
    def(tensor, name, op, "other"_a, returns_self);
  }
  const auto lerp = [](Self x, Self end, Operand weight) -> Self {
    return x.lerp_(end, std::move(weight));
  };
  def(tensor, "lerp_", lerp, "end"_a, "weight"_a, returns_self);
  const auto clamp = [](Self x, std::optional<Operand> min, std::optional<Operand> max) -> Self {
    return x.clamp_(std::move(min), std::move(max));
  };
  def(tensor, "clamp_", clamp, "min"_a = nb::none(), "max"_a = nb::none(), returns_self);
}

}  // namespace

void bind_tensor(nb::module_& m, TensorClass& tensor) {
  bind_properties(tensor);
  bind_reading(tensor);
  bind_conversions(m, tensor);
  bind_views(m, tensor);
  bind_writes(tensor);
}

}  // namespace weft::python
