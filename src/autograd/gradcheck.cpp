#include "weft/autograd/gradcheck.h"

#include <cmath>
#include <optional>

#include "core/fail.h"
#include "core/tensor_impl.h"
#include "weft/autograd/grad.h"
#include "weft/ops/creation.h"
#include "weft/ops/elementwise.h"

namespace weft {
namespace {

using detail::TensorFunction;
using detail::Tensors;

/// One derivative for each element of the outputs, and in each of those for each of one input's.
using Jacobian = std::vector<std::vector<double>>;

/// Zeros like `model`, with `value` as one element.
Tensor spike(const Tensor& model, int64_t element, double value) {
  Tensor result = zeros(model.shape(), {.dtype = model.dtype(), .device = model.device()});
  result.view(-1)[element].fill_(value);
  return result;
}

Tensors real_outputs(const TensorFunction& function, const Tensors& inputs) {
  Tensors outputs = function(inputs);
  std::erase_if(outputs,
                [](const Tensor& y) { return !is_floating_point(impl(y, "gradcheck").dtype); });
  return outputs;
}

Jacobian by_autograd(const Tensors& outputs, const Tensor& input) {
  Jacobian rows;
  for (const Tensor& output : outputs) {
    for (int64_t i = 0; i < output.numel(); ++i) {
      const GradOptions options{
          .grad_outputs = {spike(output, i, 1)}, .retain_graph = true, .allow_unused = true};
      const Tensor row = output.requires_grad() ? grad(output, input, options) : Tensor();
      rows.push_back((row.defined() ? row : zeros_like(input)).to_vector<double>());
    }
  }
  return rows;
}

/// Every element of the outputs, with one element of one input moved by `step`.
std::vector<double> values_near(const TensorFunction& function, const Tensors& inputs, size_t input,
                                int64_t element, double step) {
  const Tensor moved = inputs[input].detach();
  const Tensor original = moved.clone();
  moved += spike(moved, element, step);
  std::vector<double> values;
  try {
    for (const Tensor& output : real_outputs(function, inputs)) {
      for (const double value : output.to_vector<double>()) values.push_back(value);
    }
  } catch (...) {
    moved.copy_(original);
    throw;
  }
  moved.copy_(original);
  return values;
}

std::optional<std::string> first_mismatch(const TensorFunction& function, const Tensors& inputs,
                                          size_t input, const GradcheckOptions& options) {
  const Jacobian analytic = by_autograd(real_outputs(function, inputs), inputs[input]);
  for (int64_t element = 0; element < inputs[input].numel(); ++element) {
    const auto above = values_near(function, inputs, input, element, options.eps);
    const auto below = values_near(function, inputs, input, element, -options.eps);
    if (above.size() != analytic.size() || below.size() != analytic.size()) {
      return text("the outputs change shape when element {} of input {} moves", element, input);
    }
    for (size_t row = 0; row < analytic.size(); ++row) {
      const double numeric = (above[row] - below[row]) / (2 * options.eps);
      const double error = std::abs(analytic[row][element] - numeric);
      if (error <= options.atol + options.rtol * std::abs(numeric)) continue;
      return text(
          "the derivative of output element {} by element {} of input {} is {} by autograd, but {} "
          "by finite differences",
          row, element, input, analytic[row][element], numeric);
    }
  }
  return std::nullopt;
}

}  // namespace

bool detail::gradcheck_erased(const TensorFunction& function, const Tensors& inputs,
                              const GradcheckOptions& options) {
  if (!(options.eps > 0)) fail<Error>("gradcheck: eps is {}; use a positive step", options.eps);
  Tensors leaves = inputs;
  std::vector<size_t> checked;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i].defined() || !inputs[i].requires_grad()) continue;
    if (inputs[i].dtype() != float64) {
      fail<DTypeError>("gradcheck: input {} is {}, too coarse for finite differences; use float64",
                       i, inputs[i].dtype());
    }
    // Moving a view, or what an op made, would also move tensors that autograd holds still.
    const TensorImpl& given = impl(inputs[i]);
    if (!inputs[i].is_leaf() || given.read_only || given.overlaps_itself()) {
      leaves[i] = inputs[i].detach().clone().requires_grad_();
    }
    checked.push_back(i);
  }
  if (checked.empty()) fail<AutogradError>("gradcheck: no input has requires_grad");

  const EnableGrad recording;
  for (const size_t input : checked) {
    const std::optional<std::string> mismatch = first_mismatch(function, leaves, input, options);
    if (mismatch && options.raise_exception) fail<AutogradError>("gradcheck: {}", *mismatch);
    if (mismatch) return false;
  }
  return true;
}

}  // namespace weft
