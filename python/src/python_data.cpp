#include "python_data.h"

#include "weft/core/error.h"

namespace weft::python {
namespace {

bool is_sequence(nb::handle data) {
  return nb::isinstance<nb::list>(data) || nb::isinstance<nb::tuple>(data) ||
         PyRange_Check(data.ptr());
}

detail::Nested nested_from(nb::handle data, int depth) {
  detail::Nested result;
  result.number = as_scalar(data);
  if (result.number) return result;
  if (!is_sequence(data)) {
    nb::raise_type_error("tensor: got a %s; give floats, bools or int64 integers, in lists",
                         nb::inst_name(data).c_str());
  }
  if (depth == max_rank) {
    throw ShapeError("tensor: the lists nest deeper than the limit of " + std::to_string(max_rank) +
                     " dimensions");
  }
  for (const nb::handle entry : data) result.items.push_back(nested_from(entry, depth + 1));
  return result;
}

}  // namespace

bool is_nested_or_array(nb::handle data) {
  return is_sequence(data) || nb::hasattr(data, "__dlpack__");
}

Tensor tensor_from(nb::handle data, const TensorOptions& options) {
  if (!nb::hasattr(data, "__dlpack__")) return tensor(nested_from(data, 0), options);
  const Tensor source =
      nb::isinstance<Tensor>(data) ? nb::cast<Tensor>(data).detach() : from_dlpack(data);
  const Tensor copy =
      empty_like(source, {.dtype = options.dtype, .device = options.device}).copy_(source);
  return copy.requires_grad_(options.requires_grad);
}

}  // namespace weft::python
