#pragma once

#include <cstdint>

namespace weft::kernel {

/// logits [N, C], labels [N] (int64) -> the mean loss. A label out of range is an `IndexError`.
struct CrossEntropy {
  int64_t ignored_label;
};

/// the loss's gradient, logits, labels -> the gradient of logits
struct CrossEntropyBackward {
  int64_t ignored_label;
};

}  // namespace weft::kernel

#define WEFT_LOSS_KERNELS(X) X(CrossEntropy) X(CrossEntropyBackward)
