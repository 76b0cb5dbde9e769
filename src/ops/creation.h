#pragma once

#include <string_view>

#include "core/layout.h"
#include "dispatch/op.h"
#include "weft/core/tensor.h"

namespace weft {

/// Throws if `value` would overflow `dtype`.
void require_representable(std::string_view op, Scalar value, DType dtype);

/// An op that makes a tensor from its attributes alone.
template <class Attributes>
struct Source {
  static constexpr bool differentiable = false;
  std::string_view name;
  Layout layout;
  Device device;
  Attributes attributes;

  [[nodiscard]] Layout infer(Inputs /*none*/) const { return layout; }
  [[nodiscard]] Attributes kernel(Inputs /*none*/) const { return attributes; }
};

/// Zeros in exactly `layout`, gaps and all.
[[nodiscard]] Tensor zeros_in(const Layout& layout, Device device);

/// Hands a new tensor to the user, as a leaf if they asked for a gradient.
[[nodiscard]] inline Tensor as_leaf(Tensor tensor, bool requires_grad) {
  if (requires_grad) tensor.requires_grad_();
  return tensor;
}

}  // namespace weft
