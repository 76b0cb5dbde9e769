#pragma once

#include <cstdint>
#include <optional>

#include "weft/core/tensor.h"

namespace weft {

struct SoftmaxOptions {
  detail::ByName _{};
  std::optional<DType> dtype{};  ///< Converts the input to this first.
};

/// `exp(x)`, scaled to sum to 1 along `dim`. It does not overflow.
[[nodiscard]] WEFT_API Tensor softmax(Tensor x, int64_t dim, const SoftmaxOptions& options = {});
/// `log(softmax(x, dim))`, which stays finite where the softmax is 0.
[[nodiscard]] WEFT_API Tensor log_softmax(Tensor x, int64_t dim,
                                          const SoftmaxOptions& options = {});

}  // namespace weft
