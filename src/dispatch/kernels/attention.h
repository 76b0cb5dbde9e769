#pragma once

#include "core/philox.h"

namespace weft::kernel {

/// q [B, H, L, E], k [B, G, S, E], v [B, G, S, F], [mask] -> y [B, H, L, F], totals [B, H, L].
///
/// `y` is `softmax(scale * q k' + mask) v`, in memory that is linear in L and S. `totals` is
/// contiguous, float32 for half types, and holds the log-sum-exp of each row of scores. A query
/// with no key left gets zeros, and a total of minus infinity.
///
/// No size is 0, and the last dimension of `q`, `k`, `v` and `y` has stride 1. Head `h` uses group
/// `h / (H / G)`. The mask is [B, H, L, S], perhaps expanded; it is of `q`'s dtype, or else bool
/// and true where a key takes part.
struct Attention {
  double scale;
  bool causal;  ///< Query `i` sees keys 0 to `i`, or those of them that the mask leaves.
  /// A probability is dropped if its draw is below this. The draws are what `Uniform` makes of the
  /// stream in float32, as [B, H, L, S], so each can be made again where it is needed.
  double dropout = 0;
  RandomStream stream{};

  /// What the probabilities that are kept are multiplied by.
  [[nodiscard]] double kept_factor() const { return dropout < 1 ? 1 / (1 - dropout) : 0; }
};

/// the gradient of y, q, k, v, totals, [mask] -> the gradients of q, k and v. The last dimension
/// of each gradient has stride 1.
struct AttentionBackward : Attention {};

}  // namespace weft::kernel

#define WEFT_ATTENTION_KERNELS(X) X(Attention) X(AttentionBackward)
