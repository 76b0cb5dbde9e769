#pragma once

#include <functional>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/autograd/callables.h"
#include "weft/core/tensor.h"

namespace weft {

namespace detail {
struct FunctionAccess;
}

/// What a custom function's `forward` leaves for its `backward`.
class WEFT_API FunctionContext {
 public:
  /// Saves tensors so that a later write to them is caught. For second derivatives, save only
  /// inputs and results: anything else counts as a constant.
  void save_for_backward(std::vector<Tensor> tensors) { saved_ = std::move(tensors); }
  [[nodiscard]] const std::vector<Tensor>& saved_tensors() const { return saved_; }
  /// Whether that input's gradient is wanted. If not, `backward` may give `{}` for it.
  [[nodiscard]] bool needs_input_grad(size_t input) const;

 private:
  friend struct detail::FunctionAccess;

  std::vector<Tensor> saved_;
  std::vector<bool> needed_;
};

namespace detail {

using FunctionPass = std::function<Tensors(FunctionContext&, const Tensors&)>;

WEFT_API Tensors apply_erased(std::string name, const FunctionPass& forward, FunctionPass backward,
                              const Tensors& inputs);

}  // namespace detail

/// Applies a function with a derivative of your own. It is a value with two members:
///
///     struct Cube {
///       Tensor forward(FunctionContext& context, Tensor x) {
///         context.save_for_backward({x});
///         return x * x * x;
///       }
///       Tensor backward(FunctionContext& context, Tensor gradient) {
///         const Tensor& x = context.saved_tensors()[0];
///         return gradient * 3 * x * x;
///       }
///     };
///     Tensor y = apply_function(Cube{}, x);
///
/// `forward` runs under `NoGrad`, and must not write to an input that is tracked. If it returns a
/// `std::vector<Tensor>`, `backward` takes one. `backward` returns a gradient for each input, in a
/// vector if there are several. A `name` member, if there is one, appears in errors.
template <class Function, class... Inputs>
[[nodiscard]] auto apply_function(Function function, const Inputs&... inputs) {
  using Result = decltype(function.forward(std::declval<FunctionContext&>(), Tensor(inputs)...));
  std::string name = "a custom function";
  if constexpr (requires { function.name; }) name = function.name;

  const auto shared = std::make_shared<Function>(std::move(function));
  const auto forward = [&](FunctionContext& context, const detail::Tensors& tensors) {
    return detail::as_tensors(detail::spread<sizeof...(Inputs)>(
        [&](const auto&... each) { return shared->forward(context, each...); }, tensors));
  };
  const auto backward = [shared](FunctionContext& context, const detail::Tensors& gradients) {
    return detail::as_tensors(shared->backward(context, detail::from_tensors<Result>(gradients)));
  };
  return detail::from_tensors<Result>(
      detail::apply_erased(std::move(name), forward, backward, {Tensor(inputs)...}));
}

}  // namespace weft
