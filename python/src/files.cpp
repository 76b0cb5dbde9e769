#include "weft/io/files.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>

#include "bindings.h"

namespace weft::python {
namespace {

using Path = std::filesystem::path;
using TensorDict = nb::typed<nb::dict, nb::str, Tensor>;

void save_dict(const TensorDict& tensors, const Path& path, const std::optional<Metadata>& metadata,
               bool compress) {
  NamedTensors named;
  for (const auto& [key, value] : tensors) {
    std::string name;
    if (!nb::try_cast(key, name) || !nb::isinstance<Tensor>(value)) {
      nb::raise_type_error("save: the entry %s is a %s; give Weft tensors, named by strings",
                           nb::repr(key).c_str(), nb::inst_name(value).c_str());
    }
    named.set(name, nb::cast<Tensor>(value));
  }
  const nb::gil_scoped_release unlocked;
  save(named, path, {.metadata = metadata.value_or(Metadata()), .compress = compress});
}

TensorDict load_dict(const Path& path, const std::string& prefix) {
  NamedTensors named;
  {
    const nb::gil_scoped_release unlocked;
    named = load(path, {.prefix = prefix});
  }
  TensorDict tensors;
  for (const auto& [name, value] : named) tensors[nb::cast(name)] = Tensor(value);
  return tensors;
}

}  // namespace

void bind_files(nb::module_& m) {
  m.def("save", &save_dict, "tensors"_a, "path"_a, nb::kw_only(), "metadata"_a = nb::none(),
        "compress"_a = false);
  def(
      m, "save", [](const Tensor& tensor, const Path& path) { save(tensor, path); }, "tensor"_a,
      "path"_a);
  m.def("load", &load_dict, "path"_a, nb::kw_only(), "prefix"_a = "");
  def(m, "load_tensor", [](const Path& path) { return load_tensor(path); }, "path"_a);
  def(m, "load_metadata", [](const Path& path) { return load_metadata(path); }, "path"_a);
}

}  // namespace weft::python
