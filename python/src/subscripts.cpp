// `x[...]`, `x[...] = value` and iteration.

#include "bindings.h"
#include "python_data.h"
#include "weft/ops/shape.h"

namespace weft::python {
namespace {

/// Clips a huge bound, as Python's own sequences do.
std::optional<int64_t> bound(nb::handle value) {
  if (value.is_none()) return {};
  const Py_ssize_t clipped = PyNumber_AsSsize_t(value.ptr(), nullptr);
  if (clipped == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
  return clipped;
}

Index index_from(nb::handle entry, Device device) {
  if (entry.is_none()) return newaxis;
  if (entry.is(Py_Ellipsis)) return ellipsis;
  if (nb::isinstance<Tensor>(entry)) return nb::cast<Tensor>(entry);
  if (nb::isinstance<nb::slice>(entry)) {
    return Slice(bound(entry.attr("start")), bound(entry.attr("stop")),
                 bound(entry.attr("step")).value_or(1));
  }
  if (const auto number = as_scalar(entry); number && number->dtype() == int64) {
    return number->to<int64_t>();
  }
  if (nb::isinstance<nb::bool_>(entry) || is_nested_or_array(entry)) {
    const Tensor entries = tensor_from(entry, {.device = device});
    const bool is_empty_list = entries.numel() == 0 && is_floating_point(entries.dtype());
    return is_empty_list ? entries.to(int64) : entries;
  }
  throw IndexError(std::string("index: cannot index with this ") + nb::inst_name(entry).c_str() +
                   "; use int64 integers, slices, None, ..., lists or tensors");
}

std::vector<Index> indices_from(nb::handle subscript, Device device) {
  if (!nb::isinstance<nb::tuple>(subscript)) return {index_from(subscript, device)};
  std::vector<Index> indices;
  for (const nb::handle entry : subscript) indices.push_back(index_from(entry, device));
  return indices;
}

Tensor get(const Tensor& x, nb::handle subscript) {
  const std::vector<Index> indices = indices_from(subscript, x.device());
  const nb::gil_scoped_release unlocked;
  return x[std::span(indices)];
}

void set(const Tensor& x, nb::handle subscript, Operand value) {
  const std::vector<Index> indices = indices_from(subscript, x.device());
  const nb::gil_scoped_release unlocked;
  x.set(std::span(indices), std::move(value));
}

nb::typed<nb::iterator, Tensor> iterate(const Tensor& x) {
  if (x.dim() == 0) throw nb::type_error("iter: a 0-d tensor has no entries to iterate over");
  return nb::iter(nb::cast(unbind(x)));
}

}  // namespace

void bind_subscripts(TensorClass& tensor) {
  tensor.def("__getitem__", &get, nb::arg().none())
      .def("__setitem__", &set, nb::arg().none(), nb::arg())
      .def("__iter__", &iterate);
}

}  // namespace weft::python
