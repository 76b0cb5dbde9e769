#include "weft/ops/creation.h"

#include "bindings.h"
#include "python_data.h"

namespace weft::python {
namespace {

/// Binds `make(arguments..., options)`, with the options as the keywords that every factory has.
template <class... Arguments, class Make, class... Names>
void def_factory(nb::module_& m, const char* name, Make make, const Names&... names) {
  const auto call = [make](Arguments... arguments, OptionalDType dtype, const DeviceName& device,
                           bool requires_grad) {
    const TensorOptions options{
        .dtype = dtype, .device = device_named(device), .requires_grad = requires_grad};
    // Arguments that are still Python objects need the GIL.
    std::optional<nb::gil_scoped_release> unlocked;
    if constexpr (!(std::is_base_of_v<nb::handle, std::decay_t<Arguments>> || ...))
      unlocked.emplace();
    return make(arguments..., options);
  };
  m.def(name, call, names..., nb::kw_only(), "dtype"_a = nb::none(), "device"_a = nb::none(),
        "requires_grad"_a = false);
}

using Options = const TensorOptions&;

void bind_filled(nb::module_& m) {
  def_factory<nb::handle>(m, "tensor", &tensor_from, "data"_a);
  for (const auto& [name, op] :
       Table<Tensor(const Shape&, Options)>{{"empty", empty}, {"zeros", zeros}, {"ones", ones}}) {
    def_factory<const Shape&>(m, name, op, "size"_a);
    const auto spread = [op = op](const nb::args& size, Options options) {
      return op(shape_from(size), options);
    };
    def_factory<const nb::args&>(m, name, spread, "size"_a);
  }
  for (const auto& [name, op] : Table<Tensor(const Tensor&, Options)>{
           {"empty_like", empty_like}, {"zeros_like", zeros_like}, {"ones_like", ones_like}}) {
    def_factory<const Tensor&>(m, name, op, "input"_a);
  }
  def_factory<const Shape&, Scalar>(m, "full", &full, "size"_a, "fill_value"_a);
  def_factory<const Tensor&, Scalar>(m, "full_like", &full_like, "input"_a, "fill_value"_a);
}

void bind_ranges(nb::module_& m) {
  def_factory<Scalar>(m, "arange", nb::overload_cast<Scalar, Options>(&arange), "end"_a);
  def_factory<Scalar, Scalar, Scalar>(m, "arange",
                                      nb::overload_cast<Scalar, Scalar, Scalar, Options>(&arange),
                                      "start"_a, "end"_a, "step"_a = 1);

  const auto even = [](double start, double end, int64_t steps, OptionalDType dtype,
                       const DeviceName& device, bool requires_grad, bool endpoint) {
    return linspace(start, end, steps,
                    {.dtype = dtype,
                     .device = device_named(device),
                     .requires_grad = requires_grad,
                     .endpoint = endpoint});
  };
  def(m, "linspace", even, "start"_a, "end"_a, "steps"_a, nb::kw_only(), "dtype"_a = nb::none(),
      "device"_a = nb::none(), "requires_grad"_a = false, "endpoint"_a = true);

  const auto powers = [](double start, double end, int64_t steps, double base, Options o) {
    return logspace(
        start, end, steps,
        {.base = base, .dtype = o.dtype, .device = o.device, .requires_grad = o.requires_grad});
  };
  def_factory<double, double, int64_t, double>(m, "logspace", powers, "start"_a, "end"_a, "steps"_a,
                                               "base"_a = LogspaceOptions().base);
}

void bind_matrices(nb::module_& m) {
  const auto identity = [](int64_t rows, std::optional<int64_t> columns, Options options) {
    return eye(rows, columns.value_or(rows), options);
  };
  def_factory<int64_t, std::optional<int64_t>>(m, "eye", identity, "n"_a, "m"_a = nb::none());

  for (const auto& [name, op] : Table<Tensor(const Tensor&, int64_t)>{
           {"diag", [](const Tensor& x, int64_t k) { return diag(x, {.diagonal = k}); }},
           {"tril", [](const Tensor& x, int64_t k) { return tril(x, {.diagonal = k}); }},
           {"triu", [](const Tensor& x, int64_t k) { return triu(x, {.diagonal = k}); }},
       }) {
    def(m, name, op, "input"_a, "diagonal"_a = 0);
  }

  const auto grid = [](const nb::args& vectors, const std::string& indexing) {
    using enum GridIndexing;
    const auto chosen = choose<GridIndexing>("meshgrid", indexing, {{"ij", ij}, {"xy", xy}});
    return meshgrid(tensors_from(vectors), {.indexing = chosen});
  };
  m.def("meshgrid", grid, "tensors"_a, "indexing"_a = "ij");
}

}  // namespace

void bind_creation(nb::module_& m) {
  bind_filled(m);
  bind_ranges(m);
  bind_matrices(m);
}

}  // namespace weft::python
