#pragma once

#include <span>

#include "core/layout.h"
#include "dispatch/kernels/indexing.h"
#include "weft/core/tensor.h"

// The two primitives under every op that takes indices. Their callers check shapes and dtypes.
namespace weft {

/// Some elements of a tensor, one for each position of a grid.
struct Places {
  kernel::Addressing addressing;
  Shape grid;
  /// int64, on the tensor's device. Each broadcasts to the grid.
  std::span<const Tensor> indices;
  /// Whether it is known that no element comes twice.
  bool distinct = false;
};

/// The addressing that indexes `dim`, and follows the grid in the other dimensions.
[[nodiscard]] kernel::Addressing along(std::string_view op, int dim, int rank);

/// `index` as int64. Throws unless it is int32 or int64.
[[nodiscard]] Tensor wide_index(std::string_view op, const Tensor& index);

/// The elements of `x` at `places`, contiguous or in `layout`.
[[nodiscard]] Tensor gathered(Tensor x, const Places& places);
[[nodiscard]] Tensor gathered(Tensor x, const Places& places, const Layout& layout);

/// A copy of `x` with `source`, which has its dtype and broadcasts to the grid, sent to `places`.
[[nodiscard]] Tensor scattered(Tensor x, const Places& places, const Tensor& source,
                               kernel::Combine combine);

/// The same as a tracked write to `x`, which replaces the elements at `places` and reads no others.
void scatter_in_place(const Tensor& x, const Places& places, const Tensor& source);

}  // namespace weft
