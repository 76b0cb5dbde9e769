#pragma once

#include <cstdint>

#include "weft/core/tensor.h"

namespace weft {

/// The slices of `x` along `dim` that the int32 or int64 vector `index` names, in its order.
[[nodiscard]] WEFT_API Tensor index_select(Tensor x, int64_t dim, Tensor index);

/// `x` with each slice of `source` added at the position along `dim` that `index` gives it.
/// Repeated positions add up in the order of `index`.
[[nodiscard]] WEFT_API Tensor index_add(Tensor x, int64_t dim, Tensor index, Tensor source,
                                        const AddOptions& options = {});

/// For `dim` 1, `y[i][j] = x[i][index[i][j]]`. `index` is int32 or int64, has the rank of `x`, and
/// is no larger in the other dimensions.
[[nodiscard]] WEFT_API Tensor gather(Tensor x, int64_t dim, Tensor index);

/// For `dim` 1, a copy of `x` with `y[i][index[i][j]] = src[i][j]`. `src` is a number, or a tensor
/// at least as large as `index`. Of repeated positions, the last wins.
[[nodiscard]] WEFT_API Tensor scatter(Tensor x, int64_t dim, Tensor index, Operand src);

/// `scatter` that adds. Repeated positions add up in the order of `index`.
[[nodiscard]] WEFT_API Tensor scatter_add(Tensor x, int64_t dim, Tensor index, Tensor src);

enum class ScatterReduction : uint8_t { sum, prod, mean, amax, amin };

struct ScatterReduceOptions {
  detail::ByName _{};
  /// Whether an element of `x` takes part in the reduction of the values sent to it.
  bool include_self = true;
};

/// `scatter` that reduces the values sent to each position. The mean of integers rounds down.
[[nodiscard]] WEFT_API Tensor scatter_reduce(Tensor x, int64_t dim, Tensor index, Tensor src,
                                             ScatterReduction reduce,
                                             const ScatterReduceOptions& options = {});

/// `x` with `value`, a number or a 0-d tensor, wherever the bool `mask` is true. They broadcast.
[[nodiscard]] WEFT_API Tensor masked_fill(Tensor x, Tensor mask, Operand value);

/// A vector of the elements where the bool `mask` is true, in row-major order. They broadcast.
[[nodiscard]] WEFT_API Tensor masked_select(Tensor x, Tensor mask);

/// The int64 coordinates of the elements that are not zero, one row each, in row-major order.
[[nodiscard]] WEFT_API Tensor nonzero(Tensor x);

struct OneHotOptions {
  detail::ByName _{};
  DType dtype = int64;
};

/// Adds a last dimension of `num_classes` that is 1 at each label and 0 elsewhere. The labels have
/// any integer dtype. With -1 classes, there is one more than the largest label.
[[nodiscard]] WEFT_API Tensor one_hot(Tensor labels, int64_t num_classes,
                                      const OneHotOptions& options = {});
[[nodiscard]] WEFT_API Tensor one_hot(Tensor labels);

}  // namespace weft
