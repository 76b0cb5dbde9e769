#pragma once

#include <type_traits>
#include <utility>

#include "weft/autograd/callables.h"
#include "weft/core/tensor.h"

namespace weft {

namespace detail {
WEFT_API Tensors checkpoint_erased(TensorFunction function, const Tensors& inputs);
}

/// Gives `function(inputs...)`, a tensor or a vector of them, without keeping the tensors that its
/// ops save: backward runs it again to get them, with the same random draws. Gradients reach the
/// weights that it captures too. What it captures by reference must live until then.
template <class Function, class... Inputs>
[[nodiscard]] auto checkpoint(Function function, const Inputs&... inputs) {
  using Result = decltype(function(Tensor(inputs)...));
  auto erased = [function = std::move(function)](const detail::Tensors& tensors) mutable {
    return detail::as_tensors(detail::spread<sizeof...(Inputs)>(function, tensors));
  };
  return detail::from_tensors<Result>(
      detail::checkpoint_erased(std::move(erased), {Tensor(inputs)...}));
}

}  // namespace weft
