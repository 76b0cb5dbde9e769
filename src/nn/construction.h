#pragma once

#include <cmath>
#include <string_view>

#include "core/fail.h"
#include "weft/ops/creation.h"

// What the layers' constructors share.
namespace weft::nn {

/// Throws if a size that a layer is built with is too small.
inline void require_size(std::string_view layer, std::string_view role, int64_t size,
                         int64_t least = 0) {
  if (size < least) fail<ShapeError>("{}: {} is {}; use {} or more", layer, role, size, least);
}

/// The dtype and the device in a layer's `options`.
template <class Options>
[[nodiscard]] TensorOptions placement(std::string_view layer, const Options& options) {
  if (options.dtype && !is_floating_point(*options.dtype)) {
    fail<DTypeError>("{}: parameters need a floating-point dtype, not {}", layer, *options.dtype);
  }
  return {.dtype = options.dtype, .device = options.device};
}

/// A new parameter of a layer in which `fan_in` inputs feed each output. For weights and biases
/// alike, PyTorch's default comes to a uniform draw within `1 / sqrt(fan_in)` of zero.
template <class Options>
[[nodiscard]] Tensor fan_in_uniform(std::string_view layer, const Shape& shape, double fan_in,
                                    const Options& options) {
  const double bound = fan_in > 0 ? 1 / std::sqrt(fan_in) : 0;
  const Tensor parameter = empty(shape, placement(layer, options));
  return parameter.uniform_(-bound, bound).requires_grad_();
}

}  // namespace weft::nn
