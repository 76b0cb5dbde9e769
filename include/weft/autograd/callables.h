#pragma once

#include <cstddef>
#include <functional>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/core/tensor.h"

// Lets the autograd tools take functions of separate tensors or of a vector, which return either.
namespace weft::detail {

using Tensors = std::vector<Tensor>;
using TensorFunction = std::function<Tensors(const Tensors&)>;

inline Tensors as_tensors(Tensor one) { return {std::move(one)}; }
inline Tensors as_tensors(Tensors several) { return several; }

/// The inverse of `as_tensors`.
template <class Result>
Result from_tensors(Tensors tensors) {
  if constexpr (std::is_same_v<Result, Tensor>) {
    return std::move(tensors.front());
  } else {
    return tensors;
  }
}

/// Calls `function(tensors[0], ..., tensors[Count - 1])`.
template <size_t Count, class Function>
auto spread(Function&& function, const Tensors& tensors) {
  return [&]<size_t... Position>(std::index_sequence<Position...> /*positions*/) {
    return function(tensors[Position]...);
  }(std::make_index_sequence<Count>());
}

}  // namespace weft::detail
