#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "core/function_ref.h"
#include "core/layout.h"
#include "nn/layers.h"

// A large batch of small images or rows goes through frozen layers a few at a time. What one layer
// writes is then still in that core's cache when the next reads it, and threads meet only once.
namespace weft::nn {

/// How to cut a batch. It never depends on the thread count, because a kernel may round differently
/// at another batch size.
struct Pieces {
  /// Empty unless the first few of `layers` would gain by taking `x` in pieces.
  [[nodiscard]] static std::optional<Pieces> plan(Layers layers, const Tensor& x);

  /// Joins `forward` of each piece of `x`. Several threads call it at once.
  [[nodiscard]] Tensor run(const Tensor& x, FunctionRef<Tensor(Tensor)> forward) const;

  size_t layers;
  int64_t examples;
  Layout result;
};

}  // namespace weft::nn
