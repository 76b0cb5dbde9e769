#include "casters.h"

namespace weft::python {

std::optional<Scalar> as_scalar(nb::handle value) noexcept {
  if (nb::isinstance<nb::bool_>(value)) return value.is(Py_True);
  try {
    // Arrays of one element convert to numbers too, which would silently drop their graphs.
    const bool is_number = nb::isinstance<nb::int_>(value) || nb::isinstance<nb::float_>(value) ||
                           nb::isinstance(value, nb::module_::import_("numbers").attr("Real"));
    if (!is_number) return {};
    if (PyIndex_Check(value.ptr()) != 0) return nb::cast<int64_t>(value);
    return nb::cast<double>(value);
  } catch (const std::exception&) {
    return {};
  }
}

std::optional<Operand> as_operand(nb::handle value) noexcept {
  if (nb::isinstance<Tensor>(value) && nb::inst_ready(value)) return *nb::inst_ptr<Tensor>(value);
  if (const std::optional<Scalar> number = as_scalar(value)) return *number;
  return {};
}

std::optional<std::vector<int64_t>> as_integers(nb::handle value) noexcept {
  if (nb::isinstance<nb::bool_>(value) || nb::isinstance<Tensor>(value)) return {};
  if (int64_t one = 0; nb::try_cast(value, one)) return std::vector{one};
  if (std::vector<int64_t> several; nb::try_cast(value, several)) return several;
  return {};
}

std::optional<Size2d> as_size2d(nb::handle value) noexcept {
  const auto sizes = as_integers(value);
  if (!sizes || sizes->empty() || sizes->size() > 2) return {};
  return Size2d(sizes->front(), sizes->back());
}

nb::handle to_python(const Shape& shape) noexcept {
  const nb::object sizes = nb::cast(std::vector(shape.begin(), shape.end()));
  return PyList_AsTuple(sizes.ptr());
}

nb::handle to_python(ValuesAndIndices result) noexcept {
  try {
    const nb::object type = nb::module_::import_("weft._results").attr("ValuesAndIndices");
    return type(std::move(result.values), std::move(result.indices)).release();
  } catch (nb::python_error& error) {
    error.restore();
    return {};
  }
}

}  // namespace weft::python
