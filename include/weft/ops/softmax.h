#pragma once

#include <cstdint>
#include <optional>

#include "weft/core/tensor.h"

namespace weft {

struct SoftmaxOptions {
  detail::ByName _{};
  std::optional<DType> dtype{};  ///< Converts the input to this first.
};

[[nodiscard]] WEFT_API Tensor softmax(Tensor x, int64_t dim, const SoftmaxOptions& options = {});
[[nodiscard]] WEFT_API Tensor log_softmax(Tensor x, int64_t dim,
                                          const SoftmaxOptions& options = {});

}  // namespace weft
