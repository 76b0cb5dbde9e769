#include <nanobind/stl/variant.h>

#include "bindings.h"
#include "weft/autograd/grad.h"

namespace weft::python {
namespace {

/// A scope that Python ends by hand. `no_grad` and `enable_grad` are written over it.
struct GradScope {
  explicit GradScope(bool enabled) : scope(std::in_place, enabled) {}
  std::optional<EnableGrad> scope;
};

using MaybeTensors = std::vector<std::optional<Tensor>>;
using OneOrMany = std::variant<Tensor, std::vector<Tensor>>;

std::vector<Tensor> listed(const OneOrMany& tensors) {
  const Tensor* const one = std::get_if<Tensor>(&tensors);
  return one != nullptr ? std::vector{*one} : std::get<1>(tensors);
}

std::vector<Tensor> listed(const std::variant<Tensor, MaybeTensors>& tensors) {
  if (const Tensor* const one = std::get_if<Tensor>(&tensors)) return {*one};
  std::vector<Tensor> all;
  for (const std::optional<Tensor>& tensor : std::get<1>(tensors)) {
    all.push_back(tensor.value_or(Tensor()));
  }
  return all;
}

nb::object gradients(const OneOrMany& outputs, const OneOrMany& inputs,
                     const std::optional<std::variant<Tensor, MaybeTensors>>& grad_outputs,
                     std::optional<bool> retain_graph, bool create_graph, bool allow_unused) {
  MaybeTensors results;
  {
    const nb::gil_scoped_release unlocked;
    const GradOptions options{
        .grad_outputs = grad_outputs ? listed(*grad_outputs) : std::vector<Tensor>(),
        .retain_graph = retain_graph,
        .create_graph = create_graph,
        .allow_unused = allow_unused};
    for (const Tensor& result : grad(listed(outputs), listed(inputs), options)) {
      results.push_back(or_none(result));
    }
  }
  return nb::tuple(nb::cast(results));
}

void backward(const Tensor& x, const std::optional<Tensor>& gradient,
              std::optional<bool> retain_graph) {
  const BackwardOptions options{.retain_graph = retain_graph};
  gradient ? x.backward(*gradient, options) : x.backward(options);
}

}  // namespace

void bind_autograd(nb::module_& m, TensorClass& tensor) {
  using Self = const Tensor&;
  const auto require = [](Self x, bool requires_grad) -> Self {
    x.requires_grad_(requires_grad);
    return x;
  };
  tensor.def("requires_grad_", require, "requires_grad"_a = true, returns_self);
  tensor.def_prop_rw("requires_grad", &Tensor::requires_grad,
                     [](Self x, bool requires_grad) { x.requires_grad_(requires_grad); });
  tensor.def_prop_ro("is_leaf", &Tensor::is_leaf);
  tensor.def_prop_rw(
      "grad", [](Self x) { return or_none(x.grad()); },
      [](Self x, const std::optional<Tensor>& grad) { x.set_grad(grad.value_or(Tensor())); });
  def(tensor, "backward", &backward, "gradient"_a = nb::none(), "retain_graph"_a = nb::none());

  m.def("grad", &gradients, "outputs"_a, "inputs"_a, "grad_outputs"_a = nb::none(),
        "retain_graph"_a = nb::none(), "create_graph"_a = false, nb::kw_only(),
        "allow_unused"_a = false,
        nb::sig("def grad(outputs: Tensor | collections.abc.Sequence[Tensor], "
                "inputs: Tensor | collections.abc.Sequence[Tensor], "
                "grad_outputs: Tensor | collections.abc.Sequence[Tensor | None] | None = None, "
                "retain_graph: bool | None = None, create_graph: bool = False, *, "
                "allow_unused: bool = False) -> tuple[Tensor, ...]"));

  m.def("is_grad_enabled", &is_grad_enabled);
  nb::class_<GradScope>(m, "_GradScope").def(nb::init<bool>()).def("close", [](GradScope& self) {
    self.scope.reset();
  });
}

}  // namespace weft::python
