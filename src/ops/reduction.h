#pragma once

#include <cstdint>
#include <string_view>

#include "dispatch/kernels/reduction.h"
#include "weft/core/tensor.h"

namespace weft {

/// What a reduction computes. `Reduction` is the public choice of a loss's result.
using Reducer = kernel::Reduction;

/// The checked dimensions that an op reduces, with the op's name for errors.
struct ReducedDims {
  /// Naming no dimensions means all of them.
  ReducedDims(std::string_view name, const Tensor& x, const Dims& named, bool keep);

  /// The same with `keepdim`, so that a result broadcasts against its input.
  [[nodiscard]] ReducedDims kept() const {
    ReducedDims copy = *this;
    copy.keepdim = true;
    return copy;
  }

  /// How many elements go into each result.
  [[nodiscard]] int64_t count_in(const Shape& shape) const;
  [[nodiscard]] Shape result_shape(const Shape& shape) const;
  /// Throws if no elements go into a result.
  void require_elements(const Shape& shape) const;

  std::string_view op;
  uint32_t dims;
  bool keepdim;
};

/// The dtype of a sum or a product.
[[nodiscard]] constexpr DType accumulated_dtype(DType dtype) {
  return is_floating_point(dtype) ? dtype : int64;
}

/// The result has `dtype`, or else that of `x`.
[[nodiscard]] Tensor reduce(Reducer reducer, Tensor x, const ReducedDims& over, DType dtype);
[[nodiscard]] Tensor reduce(Reducer reducer, const Tensor& x, const ReducedDims& over);

/// A maximum or minimum whose gradient, if it is NaN, goes to the NaNs alone.
[[nodiscard]] Tensor extreme(Reducer reducer, const Tensor& x, const ReducedDims& over);

}  // namespace weft
