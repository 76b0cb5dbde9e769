#pragma once

#include <cmath>
#include <string_view>

#include "core/fail.h"
#include "weft/ops/creation.h"

namespace weft::nn {

/// A new parameter of a layer in which `fan_in` inputs feed each output. For weights and biases
/// alike, PyTorch's default comes to a uniform draw within `1 / sqrt(fan_in)` of zero.
template <class Options>
[[nodiscard]] Tensor fan_in_uniform(std::string_view layer, const Shape& shape, double fan_in,
                                    const Options& options) {
  if (options.dtype && !is_floating_point(*options.dtype)) {
    fail<DTypeError>("{}: parameters need a floating-point dtype, not {}", layer, *options.dtype);
  }
  const double bound = fan_in > 0 ? 1 / std::sqrt(fan_in) : 0;
  const Tensor parameter = empty(shape, {.dtype = options.dtype, .device = options.device});
  return parameter.uniform_(-bound, bound).requires_grad_();
}

}  // namespace weft::nn
