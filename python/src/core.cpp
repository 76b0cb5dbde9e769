// Errors, dtypes and threads.

#include "bindings.h"
#include "weft/core/cpu.h"
#include "weft/core/threads.h"

namespace weft::python {
namespace {

/// The class in weft/_errors.py that stands for `error`.
const char* class_name(const Error& error) {
  if (dynamic_cast<const ShapeError*>(&error) != nullptr) return "ShapeError";
  if (dynamic_cast<const DTypeError*>(&error) != nullptr) return "DTypeError";
  if (dynamic_cast<const DeviceError*>(&error) != nullptr) return "DeviceError";
  if (dynamic_cast<const IndexError*>(&error) != nullptr) return "IndexError";
  if (dynamic_cast<const AutogradError*>(&error) != nullptr) return "AutogradError";
  if (dynamic_cast<const IoError*>(&error) != nullptr) return "IoError";
  if (dynamic_cast<const OutOfMemory*>(&error) != nullptr) return "OutOfMemory";
  return "Error";
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const nb::object type = nb::module_::import_("weft._errors").attr(class_name(error));
    // Unlike PyErr_SetString, this survives a path that is not UTF-8.
    PyErr_Format(type.ptr(), "%s", error.what());
  }
}

}  // namespace

void bind_core(nb::module_& m) {
  nb::register_exception_translator(translate);

  nb::enum_<DType> dtypes(m, "DType", "The type of a tensor's elements.");
  for (const DType dtype :
       {bool_, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64}) {
    dtypes.value(to_string(dtype).c_str(), dtype);
  }
  m.def("promote_types", &promote_types, "type1"_a, "type2"_a);

  def(m, "set_num_threads", &set_num_threads, "count"_a);
  m.def("get_num_threads", &get_num_threads);
  m.def("cpu_instruction_set", [] { return std::string(cpu_instruction_set()); });
}

}  // namespace weft::python
