// Products, and the ops that layers are made of.

#include "weft/ops/products.h"

#include <nanobind/stl/pair.h>

#include "bindings.h"
#include "weft/ops/convolution.h"
#include "weft/ops/loss.h"
#include "weft/ops/matmul.h"
#include "weft/ops/pooling.h"

namespace weft::python {
namespace {

using In = const Tensor&;
using Bias = const std::optional<Tensor>&;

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

void bind_layers(nb::module_& m) {
  const auto affine = [](In x, In weight, Bias bias) {
    return linear(x, weight, bias.value_or(Tensor()));
  };
  def(m, "linear", affine, "input"_a, "weight"_a, "bias"_a = nb::none());

  const auto convolved = [](In x, In weight, Bias bias, Size2d stride, Size2d padding,
                            Size2d dilation, int64_t groups) {
    return conv2d(x, weight, bias.value_or(Tensor()),
                  {.stride = stride, .padding = padding, .dilation = dilation, .groups = groups});
  };
  def(m, "conv2d", convolved, "input"_a, "weight"_a, "bias"_a = nb::none(), "stride"_a = 1,
      "padding"_a = 0, "dilation"_a = 1, "groups"_a = 1);

  const auto pooled = [](In x, Size2d kernel_size, std::optional<Size2d> stride, Size2d padding,
                         Size2d dilation, bool ceil_mode) {
    return max_pool2d(x, kernel_size,
                      {.stride = stride.value_or(kernel_size),
                       .padding = padding,
                       .dilation = dilation,
                       .ceil_mode = ceil_mode});
  };
  def(m, "max_pool2d", pooled, "input"_a, "kernel_size"_a, "stride"_a = nb::none(), "padding"_a = 0,
      "dilation"_a = 1, "ceil_mode"_a = false);

  def(m, "cross_entropy", &cross_entropy, "input"_a, "target"_a);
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
  bind_contractions(m);
  bind_layers(m);
}

}  // namespace weft::python
