#include "dispatch/flops.h"

namespace weft {
namespace {

/// The product of the sizes from dimension `first` on.
double elements(const Tensor& tensor, int first = 0) {
  const Shape& shape = impl(tensor).shape;
  double count = 1;
  for (int d = first; d < shape.size(); ++d) count *= static_cast<double>(shape[d]);
  return count;
}

struct MultiplyAdds {
  double operator()(const kernel::Matmul& op) const {
    return elements(out[0]) * static_cast<double>(in[0].size(op.transpose_a ? -2 : -1));
  }

  double operator()(const kernel::Conv2d& /*op*/) const {
    return elements(out[0]) * elements(in[1], 1);
  }
  double operator()(const kernel::Conv2dInputGradient& /*op*/) const {
    return elements(in[0]) * elements(in[1], 1);
  }
  double operator()(const kernel::Conv2dWeightGradient& /*op*/) const {
    return elements(in[0]) * elements(out[0], 1);
  }

  /// The scores, and their product with the values. A causal mask is not taken off.
  double operator()(const kernel::Attention& /*op*/) const {
    return (elements(in[0]) + elements(out[0])) * static_cast<double>(in[1].size(2));
  }
  /// The scores again, and two products for each of the forward ones.
  double operator()(const kernel::AttentionBackward& /*op*/) const {
    return (3 * elements(in[1]) + 2 * elements(in[0])) * static_cast<double>(in[2].size(2));
  }

  double operator()(const auto& /*op*/) const { return 0; }

  std::span<const Tensor> in;
  std::span<const Tensor> out;
};

}  // namespace

double flops_of(const Kernel& kernel, std::span<const Tensor> inputs,
                std::span<const Tensor> outputs) {
  return 2 * std::visit(MultiplyAdds{inputs, outputs}, kernel);
}

double flops_of(const Op& op, std::span<const Tensor> inputs, const Results& results,
                std::span<const Tensor> destinations) {
  if (op.traits.is_view || op.traits.elementwise) return 0;
  return flops_of(op.kernel(Inputs(op.traits.name, inputs)), inputs,
                  destinations.empty() ? results : destinations);
}

}  // namespace weft
