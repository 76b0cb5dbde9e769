// The losses that compare a prediction with its target element by element.

#include <array>
#include <cmath>

#include "dispatch/apply.h"
#include "ops/autocast.h"
#include "ops/checks.h"
#include "ops/loss.h"
#include "ops/probabilities.h"
#include "weft/ops/elementwise.h"
#include "weft/ops/reduction.h"

namespace weft {
namespace {

/// A prediction and its target, checked, and in the dtype that the loss is worked out in.
class Comparison {
 public:
  Comparison(std::string_view op, Tensor prediction, Tensor wanted)
      : x(autocast_up(std::move(prediction))),
        target(autocast_up(std::move(wanted))),
        op_(op),
        shape_(impl(x, op).shape),
        dtype_(promote_types(x.dtype(), impl(target, op).dtype)) {
    require_floating(op, "x", x.dtype());
    x = x.to(compute_dtype(dtype_));
    target = fitted("target", target);
  }

  /// Another tensor in that dtype. Throws unless it broadcasts to the prediction.
  [[nodiscard]] Tensor fitted(std::string_view role, const Tensor& other) const {
    if (!broadcasts_to(other.shape(), shape_)) {
      fail<ShapeError>("{}: {} is {}, but x is {}; reshape one to match the other", op_, role,
                       other.shape(), shape_);
    }
    return other.to(compute_dtype(dtype_));
  }

  /// It uses up `x`, so that a temporary's memory can take the result.
  [[nodiscard]] Tensor error() { return std::move(x) - target; }

  [[nodiscard]] Tensor finish(Tensor losses, Reduction reduction, const Tensor& weight = {}) const {
    if (weight.defined()) losses = std::move(losses) * fitted("weight", weight);
    return reduced(op_, std::move(losses), reduction).to(dtype_);
  }

  Tensor x;
  Tensor target;

 private:
  std::string_view op_;
  Shape shape_;
  DType dtype_;
};

/// One formula covers both pieces, so that the one not taken cannot spoil the gradient.
Tensor huber(const Tensor& error, double delta) {
  const Tensor slope = clamp(error, -delta, delta);
  return slope * sub(error, slope, {.alpha = 0.5});
}

/// x, target -> the losses. Its slope is PyTorch's, which unlike the formula's is finite at 0
/// and 1.
struct BinaryCrossEntropy {
  static constexpr std::string_view name = "binary_cross_entropy";
  static constexpr double least_logarithm = -100;
  static constexpr double least_divisor = 1e-12;

  [[nodiscard]] static Tensor losses(const Tensor& x, const Tensor& target) {
    const Tensor p = x.detach();
    const Tensor t = target.detach();
    Tensor y = (t - 1) * clamp(log1p(-p), least_logarithm) - t * clamp(log(p), least_logarithm);
    const std::array inputs{x, target};
    if (const auto node = OpNode::start(ErasedOp(BinaryCrossEntropy{}), inputs, {&y, 1})) {
      node->finish({&y, 1});
    }
    return y;
  }

  // It is only recorded, never applied.
  [[nodiscard]] static NoResult infer(Inputs /*in*/) { return {}; }
  [[nodiscard]] static Kernel kernel(Inputs /*in*/) { return {}; }

  [[nodiscard]] static Saves saves(int /*input*/) { return Saves::input(0) | Saves::input(1); }
  static void derive(Backward& b) {
    const Tensor x = b.input(0);
    if (b.needs(0)) b.give(0, b.gradient() * (x - b.input(1)) / clamp((1 - x) * x, least_divisor));
    if (b.needs(1)) b.give(1, b.gradient() * (log1p(-x) - log(x)));
  }
};

void require_probabilities(std::string_view role, const Tensor& values) {
  if (const std::optional<double> stray = non_probability_in(values)) {
    fail<Error>("binary_cross_entropy: {} holds {}, but must be from 0 to 1{}", role, *stray,
                role == "x" ? "; for logits, use binary_cross_entropy_with_logits" : "");
  }
}

}  // namespace

Tensor mse_loss(Tensor x, Tensor target, const LossOptions& options) {
  Comparison pair("mse_loss", std::move(x), std::move(target));
  return pair.finish(square(pair.error()), options.reduction);
}

Tensor l1_loss(Tensor x, Tensor target, const LossOptions& options) {
  Comparison pair("l1_loss", std::move(x), std::move(target));
  return pair.finish(abs(pair.error()), options.reduction);
}

Tensor huber_loss(Tensor x, Tensor target, const HuberLossOptions& options) {
  if (!(options.delta > 0)) {
    fail<Error>("huber_loss: delta is {}, but must be positive", options.delta);
  }
  Comparison pair("huber_loss", std::move(x), std::move(target));
  return pair.finish(huber(pair.error(), options.delta), options.reduction);
}

Tensor smooth_l1_loss(Tensor x, Tensor target, const SmoothL1LossOptions& options) {
  const double beta = options.beta;
  if (!(beta >= 0)) fail<Error>("smooth_l1_loss: beta is {}, but must be 0 or more", beta);
  Comparison pair("smooth_l1_loss", std::move(x), std::move(target));
  return pair.finish(beta == 0 ? abs(pair.error()) : huber(pair.error(), beta) / beta,
                     options.reduction);
}

Tensor binary_cross_entropy(Tensor x, Tensor target, const BinaryCrossEntropyOptions& options) {
  const Comparison pair(BinaryCrossEntropy::name, std::move(x), std::move(target));
  require_probabilities("x", pair.x);
  require_probabilities("target", pair.target);
  return pair.finish(BinaryCrossEntropy::losses(pair.x, pair.target), options.reduction,
                     options.weight);
}

Tensor binary_cross_entropy_with_logits(Tensor x, Tensor target,
                                        const BinaryCrossEntropyWithLogitsOptions& options) {
  const Comparison pair("binary_cross_entropy_with_logits", std::move(x), std::move(target));
  const Tensor positive = options.pos_weight.defined()
                              ? pair.target * pair.fitted("pos_weight", options.pos_weight)
                              : pair.target;
  return pair.finish(addcmul(log1pexp(-pair.x) * positive, log1pexp(pair.x), 1 - pair.target),
                     options.reduction, options.weight);
}

Tensor kl_div(Tensor x, Tensor target, const KlDivOptions& options) {
  const Comparison pair("kl_div", std::move(x), std::move(target));
  const Tensor& t = pair.target;
  // An outcome that never happens adds nothing.
  Tensor losses =
      options.log_target ? exp(t) * (t - pair.x) : t * (log(where(t == 0, 1, t)) - pair.x);
  if (options.reduction != Reduction::batchmean) {
    return pair.finish(std::move(losses), options.reduction);
  }
  const int64_t batch = pair.x.dim() == 0 ? 1 : pair.x.size(0);
  return pair.finish(sum(std::move(losses)) / batch, Reduction::none);
}

}  // namespace weft
