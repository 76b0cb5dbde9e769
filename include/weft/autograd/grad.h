#pragma once

#include <optional>
#include <type_traits>
#include <vector>

#include "weft/core/grad_mode.h"
#include "weft/core/tensor.h"

namespace weft {

struct GradOptions {
  detail::ByName _{};
  /// One per output, of its shape. An output of one element needs none.
  std::vector<Tensor> grad_outputs{};
  /// Keeps the saved tensors, for another pass. By default the same as `create_graph`.
  std::optional<bool> retain_graph{};
  /// Records this pass, so that its results can be differentiated in turn.
  bool create_graph = false;
  /// Gives an absent tensor for an input that the outputs do not depend on, instead of throwing.
  bool allow_unused = false;
};

/// The gradient of the sum of `outputs` with respect to each of `inputs`. No `grad()` changes.
[[nodiscard]] WEFT_API std::vector<Tensor> grad(const std::vector<Tensor>& outputs,
                                                const std::vector<Tensor>& inputs,
                                                const GradOptions& options = {});

/// The same for one output and one input.
// A template, so that `grad({y}, {x})` is the above.
template <class One>
  requires std::is_same_v<One, Tensor>
[[nodiscard]] Tensor grad(const Tensor& output, const One& input, const GradOptions& options = {}) {
  return grad(std::vector{output}, std::vector{input}, options).front();
}

/// The same for one output and several inputs.
template <class One>
  requires std::is_same_v<One, Tensor>
[[nodiscard]] std::vector<Tensor> grad(const One& output, const std::vector<Tensor>& inputs,
                                       const GradOptions& options = {}) {
  return grad(std::vector{output}, inputs, options);
}

/// The same for several outputs and one input.
template <class One>
  requires std::is_same_v<One, Tensor>
[[nodiscard]] Tensor grad(const std::vector<Tensor>& outputs, const One& input,
                          const GradOptions& options = {}) {
  return grad(outputs, std::vector{input}, options).front();
}

}  // namespace weft
