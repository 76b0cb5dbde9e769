#pragma once

#include <optional>

#include "weft/core/tensor.h"

namespace weft {

struct AttentionOptions {
  detail::ByName _{};
  /// Broadcasts to [..., L, S]. It is added to the scores; or is bool, and true where a key counts.
  Tensor attn_mask{};
  double dropout_p = 0;           ///< Applied whenever it is above 0, so pass 0 for inference.
  bool is_causal = false;         ///< Query `i` sees keys 0 to `i`, less any that are masked.
  std::optional<double> scale{};  ///< By default `1 / sqrt(E)`.
  bool enable_gqa = false;        ///< Lets runs of query heads share one key and value head.
};

/// `softmax(scale * query key^T) value`, for `query` [..., L, E], `key` [..., S, E] and `value`
/// [..., S, F]. A query with every key masked gets zeros.
///
/// Memory is linear in L and S, forward and backward, except with a mask that needs a gradient, and
/// for second derivatives.
[[nodiscard]] WEFT_API Tensor scaled_dot_product_attention(Tensor query, Tensor key, Tensor value,
                                                           const AttentionOptions& options = {});

}  // namespace weft
