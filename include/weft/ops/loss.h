#pragma once

#include <cstdint>

#include "weft/core/tensor.h"

// Half types are widened to float32 for the arithmetic, and rounded once at the end.
namespace weft {

/// What becomes of the losses of a batch.
enum class Reduction : uint8_t {
  none,  ///< They are all returned.
  mean,
  sum,
  batchmean,  ///< For `kl_div` alone: the sum, divided by the first size.
};

// Classification. Scores are [C], [N, C] or [N, C, ...]. Labels are int64 or uint8, in that shape
// without C, and one that is out of range is an `IndexError`.

struct CrossEntropyOptions {
  detail::ByName _{};
  Tensor weight{};              ///< [C]. The mean over labels divides by the sum of their weights.
  int64_t ignore_index = -100;  ///< This label adds no loss, and does not count in the mean.
  Reduction reduction = Reduction::mean;
  double label_smoothing = 0;  ///< The share of each target that is spread over all classes.
};

/// The negative log-likelihood of `target` under the softmax of `logits`. The target is labels, or
/// floating-point probabilities (one-hot or soft) in the shape of `logits`.
[[nodiscard]] WEFT_API Tensor cross_entropy(Tensor logits, Tensor target,
                                            const CrossEntropyOptions& options = {});

struct NllLossOptions {
  detail::ByName _{};
  Tensor weight{};
  int64_t ignore_index = -100;
  Reduction reduction = Reduction::mean;
};

/// `cross_entropy` of scores that have been through `log_softmax`.
[[nodiscard]] WEFT_API Tensor nll_loss(Tensor log_probabilities, Tensor labels,
                                       const NllLossOptions& options = {});

// Element by element. `target` broadcasts to `x`, never the other way: [N, 1] against [N] throws.

struct LossOptions {
  detail::ByName _{};
  Reduction reduction = Reduction::mean;
};

/// `(x - target)^2`
[[nodiscard]] WEFT_API Tensor mse_loss(Tensor x, Tensor target, const LossOptions& options = {});
/// `|x - target|`
[[nodiscard]] WEFT_API Tensor l1_loss(Tensor x, Tensor target, const LossOptions& options = {});

struct HuberLossOptions {
  detail::ByName _{};
  Reduction reduction = Reduction::mean;
  double delta = 1;
};

/// Half the squared error up to an error of `delta`, and a straight line from there on.
[[nodiscard]] WEFT_API Tensor huber_loss(Tensor x, Tensor target,
                                         const HuberLossOptions& options = {});

struct SmoothL1LossOptions {
  detail::ByName _{};
  Reduction reduction = Reduction::mean;
  double beta = 1;
};

/// `huber_loss` with `beta` for `delta`, divided by `beta`. With 0 it is `l1_loss`.
[[nodiscard]] WEFT_API Tensor smooth_l1_loss(Tensor x, Tensor target,
                                             const SmoothL1LossOptions& options = {});

struct BinaryCrossEntropyOptions {
  detail::ByName _{};
  Tensor weight{};  ///< Broadcasts to the losses, and multiplies them.
  Reduction reduction = Reduction::mean;
};

/// `-target * log(x) - (1 - target) * log(1 - x)`, with no logarithm below -100. Throws unless all
/// values are from 0 to 1, so it waits for a GPU; the form with logits does not.
[[nodiscard]] WEFT_API Tensor binary_cross_entropy(Tensor x, Tensor target,
                                                   const BinaryCrossEntropyOptions& options = {});

struct BinaryCrossEntropyWithLogitsOptions {
  detail::ByName _{};
  Tensor weight{};  ///< Broadcasts to the losses, and multiplies them.
  Reduction reduction = Reduction::mean;
  Tensor pos_weight{};  ///< The same for their first term alone.
};

/// `binary_cross_entropy` of `sigmoid(x)`, which stays accurate for logits of any size.
[[nodiscard]] WEFT_API Tensor binary_cross_entropy_with_logits(
    Tensor x, Tensor target, const BinaryCrossEntropyWithLogitsOptions& options = {});

struct KlDivOptions {
  detail::ByName _{};
  Reduction reduction = Reduction::mean;  ///< `batchmean` gives the divergence itself.
  bool log_target = false;                ///< Whether `target` holds logarithms, as `x` does.
};

/// `target * (log(target) - x)`, for log-probabilities `x`.
[[nodiscard]] WEFT_API Tensor kl_div(Tensor x, Tensor target, const KlDivOptions& options = {});

}  // namespace weft
