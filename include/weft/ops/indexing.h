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
