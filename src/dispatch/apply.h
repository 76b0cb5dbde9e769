#pragma once

#include <array>
#include <span>
#include <utility>

#include "dispatch/op.h"
#include "dispatch/record.h"

namespace weft {

/// The one path that every op takes: infer, allocate, run the device's kernel, record.
///
/// With `destinations`, the results are written there instead. Such a write is never recorded:
/// ops/write.cpp turns a tracked write into ops that are.
Results dispatch(const Op& op, std::span<Tensor> inputs, std::span<const Tensor> destinations = {});

/// Applies an op with several results.
template <OpType T, class... Tensors>
[[nodiscard]] Results apply_all(const T& op, Tensors&&... inputs) {
  std::array<Tensor, sizeof...(Tensors)> owned{std::forward<Tensors>(inputs)...};
  return dispatch(ErasedOp(op), owned);
}

/// Applies an op with one result. Move an input in to let the op write into it.
template <OpType T, class... Tensors>
[[nodiscard]] Tensor apply(const T& op, Tensors&&... inputs) {
  return std::move(apply_all(op, std::forward<Tensors>(inputs)...)[0]);
}

/// Applies an op whose kernel converts and broadcasts its result to `destination`.
template <OpType T, class... Tensors>
void apply_into(const Tensor& destination, const T& op, Tensors&&... inputs) {
  std::array<Tensor, sizeof...(Tensors)> owned{std::forward<Tensors>(inputs)...};
  dispatch(ErasedOp(op), owned, {&destination, 1});
}

/// Runs a kernel, with no checks and no record. It does nothing on meta, or if there is no output.
void launch(const Kernel& kernel, Device device, std::span<const Tensor> inputs,
            std::span<const Tensor> outputs);

/// A new tensor whose elements are not initialised.
[[nodiscard]] Tensor allocate(const Layout& layout, Device device);

}  // namespace weft
