#pragma once

#include "core/thread_state.h"
#include "weft/core/tensor.h"

// What an op does to its inputs under `Autocast`. Outside it, and for absent, integer and float64
// tensors, both return their argument.
namespace weft {

[[nodiscard]] inline bool is_autocast_eligible(const Tensor& x) {
  return x.defined() && is_floating_point(x.dtype()) && x.dtype() != float64;
}

/// `x` in `dtype`, if it is float16, bfloat16 or float32.
[[nodiscard]] inline Tensor autocast_to(DType dtype, Tensor x) {
  return is_autocast_eligible(x) ? x.to(dtype) : std::move(x);
}

/// For products and convolutions, which run in the half type.
[[nodiscard]] inline Tensor autocast_down(Tensor x) {
  if (thread_state.autocast) [[unlikely]] {
    return autocast_to(*thread_state.autocast, std::move(x));
  }
  return x;
}

/// For ops that need the range or the precision of float32.
[[nodiscard]] inline Tensor autocast_up(Tensor x) {
  if (thread_state.autocast) [[unlikely]] {
    return autocast_to(float32, std::move(x));
  }
  return x;
}

/// Whether an op that needs one dtype has to take both of these up to float32.
[[nodiscard]] inline bool autocast_widens(const Tensor& a, const Tensor& b) {
  return thread_state.autocast && is_autocast_eligible(a) && is_autocast_eligible(b) &&
         a.dtype() != b.dtype();
}

}  // namespace weft
