#include "weft/ops/products.h"

#include <nanobind/stl/pair.h>

#include "bindings.h"
#include "weft/ops/matmul.h"

namespace weft::python {
namespace {

using In = const Tensor&;

void bind_contractions(nb::module_& m) {
  def(
      m, "tensordot", [](In a, In b, int64_t dims) { return tensordot(a, b, dims); }, "a"_a, "b"_a,
      "dims"_a = 2);
  const auto paired = [](In a, In b,
                         const std::pair<std::vector<int64_t>, std::vector<int64_t>>& dims) {
    return tensordot(a, b, dims.first, dims.second);
  };
  def(m, "tensordot", paired, "a"_a, "b"_a, "dims"_a);

  const auto summed = [](const std::string& equation, const nb::args& operands) {
    const std::vector<Tensor> tensors = tensors_from(operands);
    const nb::gil_scoped_release unlocked;
    return einsum(equation, tensors);
  };
  m.def("einsum", summed, "equation"_a, "operands"_a);
}

}  // namespace

void bind_products(nb::module_& m) {
  def(m, "matmul", &matmul, "input"_a, "other"_a);
  def(m, "dot", &dot, "input"_a, "tensor"_a);
  def(m, "outer", &outer, "input"_a, "vec2"_a);
  def(m, "cross", &cross, "input"_a, "other"_a, "dim"_a = nb::none());
  const auto added = [](In c, In a, In b, Scalar beta, Scalar alpha) {
    return addmm(c, a, b, {.beta = beta, .alpha = alpha});
  };
  def(m, "addmm", added, "input"_a, "mat1"_a, "mat2"_a, nb::kw_only(), "beta"_a = 1, "alpha"_a = 1);
  const auto distances = [](In a, In b, double p) { return cdist(a, b, {.p = p}); };
  def(m, "cdist", distances, "x1"_a, "x2"_a, "p"_a = CdistOptions().p);
  const auto affine = [](In x, In weight, Maybe bias) {
    return linear(x, weight, or_absent(bias));
  };
  def(m, "linear", affine, "input"_a, "weight"_a, "bias"_a = nb::none());
  bind_contractions(m);
}

}  // namespace weft::python
