#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <type_traits>
#include <utility>

#include "weft/core/tensor.h"

namespace weft {

namespace detail {

/// Runs over `count` contiguous elements of the result, and then of each input.
using UserLoop = void (*)(std::byte* const* operands, int64_t count, const void* function);

/// `dtypes` are the result's, and then each input's.
WEFT_API Tensor run_user_loop(UserLoop loop, const void* function, std::span<const DType> dtypes,
                              std::span<Tensor> inputs);

/// float32 or float64: what a generic function is called with.
WEFT_API DType generic_argument_dtype(std::span<const Tensor> inputs);

template <class Function, class Result, class... Args>
struct TypedLoop {
  static Tensor run(const Function& function, std::span<Tensor> inputs) {
    static_assert(Number<Result>, "elementwise: the function must return a number");
    static constexpr std::array dtypes{dtype_of<Result>, dtype_of<Args>...};
    return run_user_loop(loop, &function, dtypes, inputs);
  }

  static void loop(std::byte* const* operands, int64_t count, const void* function) {
    [&]<size_t... Input>(std::index_sequence<Input...> /*inputs*/) {
      over(*static_cast<const Function*>(function), count, reinterpret_cast<Result*>(operands[0]),
           reinterpret_cast<const Args*>(operands[Input + 1])...);
    }(std::index_sequence_for<Args...>());
  }

  static void over(const Function& function, int64_t count, Result* __restrict results,
                   const Args*... inputs) {
    // At -O2, GCC vectorises a loop only if its length is a constant.
    constexpr int64_t chunk = 16;
    int64_t first = 0;
    for (; first + chunk <= count; first += chunk) {
      for (int64_t i = 0; i < chunk; ++i) results[first + i] = function(inputs[first + i]...);
    }
    for (int64_t i = first; i < count; ++i) results[i] = function(inputs[i]...);
  }
};

template <class Function, class Result, class... Args>
TypedLoop<Function, std::remove_cvref_t<Result>, std::remove_cvref_t<Args>...> loop_for(
    const Function& function, std::function<Result(Args...)> signature);

template <class T, class Ignored>
using Repeat = T;

template <class Function, class T, class... Inputs>
using GenericLoop = TypedLoop<Function, std::invoke_result_t<const Function&, Repeat<T, Inputs>...>,
                              Repeat<T, Inputs>...>;

}  // namespace detail

/// Applies `function` to matching elements of one to four CPU tensors, which broadcast:
/// `elementwise([](float a, float b) { return a * a + b; }, x, y)`.
///
/// Each tensor is converted to its parameter's type, and the return type is the result's dtype.
/// `auto` parameters are `float`, or `double` for float64. Several threads call the function at
/// once, in no set order. It has no derivative; `apply_function` can give it one.
template <class Function, class... Tensors>
  requires(sizeof...(Tensors) >= 1 && sizeof...(Tensors) <= 4 &&
           (std::is_same_v<Tensors, Tensor> && ...))
[[nodiscard]] Tensor elementwise(Function function, Tensors... tensors) {
  std::array inputs{std::move(tensors)...};
  if constexpr (requires { std::function(function); }) {
    return decltype(detail::loop_for(function, std::function(function)))::run(function, inputs);
  } else if (detail::generic_argument_dtype(inputs) == float64) {
    return detail::GenericLoop<Function, double, Tensors...>::run(function, inputs);
  } else {
    return detail::GenericLoop<Function, float, Tensors...>::run(function, inputs);
  }
}

}  // namespace weft
