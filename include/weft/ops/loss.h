#pragma once

#include "weft/core/tensor.h"

namespace weft {

/// The mean negative log-likelihood of `labels` [N] under the softmax of `logits` [N, C]; or of one
/// label under `logits` [C]. Labels are int64 or uint8. As in PyTorch, a label of -100 is left out.
[[nodiscard]] WEFT_API Tensor cross_entropy(Tensor logits, Tensor labels);

}  // namespace weft
