#pragma once

#include <cstddef>
#include <functional>
#include <type_traits>
#include <vector>

#include "weft/autograd/callables.h"
#include "weft/core/tensor.h"

namespace weft {

struct GradcheckOptions {
  detail::ByName _{};
  double eps = 1e-6;
  double atol = 1e-5;
  double rtol = 1e-3;
  bool raise_exception = true;  ///< Otherwise a mismatch returns false.
};

namespace detail {

/// A generic lambda is not asked, since its body might not compile with a vector.
template <class Function>
concept TakesVector = requires(Function function) { std::function(function); } &&
                      std::is_invocable_v<Function&, const Tensors&>;

WEFT_API bool gradcheck_erased(const TensorFunction& function, const Tensors& inputs,
                               const GradcheckOptions& options);

}  // namespace detail

/// Holds every derivative of `function` against central differences, and on a mismatch throws an
/// `AutogradError` that names the element: `gradcheck([](Tensor a, Tensor b) { ... }, {x, y})`.
/// It covers the inputs that have `requires_grad`, which must be float64. It moves their
/// values in place and then restores them, so the function may also reach them as a module's
/// weights. The function returns a tensor or a vector of them.
template <class Function, size_t Count>
  requires(!detail::TakesVector<Function>)
bool gradcheck(Function function, const Tensor (&inputs)[Count],
               const GradcheckOptions& options = {}) {
  const auto erased = [&](const detail::Tensors& tensors) {
    return detail::as_tensors(detail::spread<Count>(function, tensors));
  };
  return detail::gradcheck_erased(erased, {inputs, inputs + Count}, options);
}

/// The same for a function that takes its inputs as one vector.
template <detail::TakesVector Function>
bool gradcheck(Function function, const std::vector<Tensor>& inputs,
               const GradcheckOptions& options = {}) {
  const auto erased = [&](const detail::Tensors& tensors) {
    return detail::as_tensors(function(tensors));
  };
  return detail::gradcheck_erased(erased, inputs, options);
}

}  // namespace weft
