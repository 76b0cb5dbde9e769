// The losses of classifiers. The plain mean over labels is one fused kernel, and the rest are built
// on `log_softmax`.

#include "ops/loss.h"

#include "dispatch/apply.h"
#include "ops/autocast.h"
#include "ops/checks.h"
#include "ops/gather_scatter.h"
#include "ops/shapes.h"
#include "ops/views.h"
#include "weft/core/grad_mode.h"
#include "weft/ops/elementwise.h"
#include "weft/ops/indexing.h"
#include "weft/ops/reduction.h"
#include "weft/ops/softmax.h"

namespace weft {
namespace {

struct CrossEntropyBackward {
  static constexpr std::string_view name = "cross_entropy's backward";
  static constexpr bool differentiable = false;
  int64_t ignored_label;

  [[nodiscard]] static Layout infer(Inputs in) {
    return contiguous_layout(in[1].shape, in[1].dtype);
  }
  [[nodiscard]] kernel::CrossEntropyBackward kernel(Inputs /*in*/) const { return {ignored_label}; }

  /// The same in plain ops, which can be differentiated again.
  [[nodiscard]] Tensor decomposed(const Tensor& g, const Tensor& logits,
                                  const Tensor& labels) const {
    const Tensor counted = labels != ignored_label;
    const Tensor targets =
        one_hot(where(counted, labels, 0), logits.size(1), {.dtype = logits.dtype()});
    return (softmax(logits, 1) - targets) * where(counted, g / sum(counted), 0).unsqueeze(1);
  }
};

/// logits [N, C], labels [N] -> the mean loss
struct CrossEntropy {
  static constexpr std::string_view name = "cross_entropy";
  int64_t ignored_label;

  [[nodiscard]] static Layout infer(Inputs in) { return {{}, {}, in[0].dtype}; }
  [[nodiscard]] kernel::CrossEntropy kernel(Inputs /*in*/) const { return {ignored_label}; }

  [[nodiscard]] static Saves saves(int /*input*/) { return Saves::input(0) | Saves::input(1); }
  void derive(Backward& b) const {
    const CrossEntropyBackward backward{ignored_label};
    b.give(0, is_grad_enabled() ? backward.decomposed(b.gradient(), b.input(0), b.input(1))
                                : apply(backward, b.gradient(), b.input(0), b.input(1)));
  }
};

/// Scores [C], [N, C] or [N, C, ...], and the weights of their classes.
class Classes {
 public:
  Classes(std::string_view op, std::string_view role, const Tensor& scores, const Tensor& weight)
      : op_(op), role_(role), shape_(impl(scores, op).shape), dim_(shape_.size() > 1 ? 1 : 0) {
    require_floating(op, role, scores.dtype());
    if (shape_.empty()) {
      fail<ShapeError>("{}: {} is [], but must be [C], [N, C] or [N, C, ...]", op, role);
    }
    if (!weight.defined()) return;
    if (weight.shape() != Shape{count()}) {
      fail<ShapeError>("{}: weight is {}, but {} {} has {} classes", op, weight.shape(), role,
                       shape_, count());
    }
    weight_ = weight.to(compute_dtype(scores.dtype()));
  }

  [[nodiscard]] int dim() const { return dim_; }
  [[nodiscard]] int64_t count() const { return shape_[dim_]; }

  /// `labels` as int64. Throws unless there is one for each set of scores.
  [[nodiscard]] Tensor checked(const Tensor& labels) const {
    if (const DType dtype = impl(labels, op_).dtype; dtype != int64 && dtype != uint8) {
      fail<DTypeError>(
          "{}: labels is {}, but must hold class indices as int64 or uint8; convert it with "
          "to(int64)",
          op_, dtype);
    }
    if (labels.shape() != without(shape_, dim_)) {
      fail<ShapeError>("{}: got {} {} and labels {}, but needs labels {}", op_, role_, shape_,
                       labels.shape(), without(shape_, dim_));
    }
    return labels.to(int64);
  }

  /// The sum over the classes of `values`, each times its weight.
  [[nodiscard]] Tensor weighted_sum(Tensor values) const {
    if (weight_.defined()) {
      values = std::move(values) * reshaped(weight_, column_shape(count(), dim_, shape_.size()));
    }
    return sum(std::move(values), dim_);
  }

  [[nodiscard]] Tensor label_loss(const Tensor& log_probabilities, const Tensor& labels,
                                  int64_t ignored_label, Reduction reduction,
                                  double smoothing = 0) const {
    const Tensor counted = labels != ignored_label;
    const Tensor chosen = where(counted, labels, 0);
    const Tensor index = chosen.unsqueeze(dim_);
    const Places places{along(op_, dim_, shape_.size()), index.shape(), {&index, 1}, true};
    Tensor losses = -gathered(log_probabilities, places).squeeze(dim_);
    Tensor shares = counted;
    if (weight_.defined()) {
      shares =
          where(counted, gathered(weight_, {along(op_, 0, 1), chosen.shape(), {&chosen, 1}}), 0);
      losses = std::move(losses) * shares;
    }
    if (smoothing > 0) {
      losses = sub(std::move(losses) * (1 - smoothing), weighted_sum(log_probabilities),
                   {.alpha = smoothing / static_cast<double>(count())});
    }
    losses = where(counted, std::move(losses), 0);
    if (reduction == Reduction::mean) return sum(std::move(losses)) / sum(std::move(shares));
    return reduced(op_, std::move(losses), reduction);
  }

 private:
  std::string_view op_;
  std::string_view role_;
  Shape shape_;
  int dim_;
  Tensor weight_;
};

/// The scores as [N, C], which for channels-last images is a view.
Tensor in_rows(Tensor scores, const Classes& classes, int64_t rows) {
  if (scores.dim() > 2) {
    Dims order = without(all_dims(static_cast<int>(scores.dim())), 1);
    order.push_back(1);
    scores = scores.permute(order);
  }
  return reshaped(std::move(scores), {rows, classes.count()});
}

Tensor log_probabilities_of(Tensor logits, const Classes& classes) {
  const DType wide = compute_dtype(logits.dtype());
  return log_softmax(std::move(logits), classes.dim(), {.dtype = wide});
}

}  // namespace

Tensor reduced(std::string_view op, Tensor losses, Reduction reduction) {
  if (reduction == Reduction::batchmean) {
    fail<Error>("{}: Reduction::batchmean is for kl_div alone; use mean, sum or none", op);
  }
  if (reduction == Reduction::none) return losses;
  return reduction == Reduction::sum ? sum(std::move(losses)) : mean(std::move(losses));
}

Tensor cross_entropy(Tensor logits, Tensor target, const CrossEntropyOptions& options) {
  constexpr std::string_view op = CrossEntropy::name;
  logits = autocast_up(std::move(logits));
  const Classes classes(op, "logits", logits, options.weight);
  const DType dtype = logits.dtype();
  const double smoothing = options.label_smoothing;
  require_share(op, "label_smoothing", smoothing);

  if (impl(target, op).shape == impl(logits).shape) {
    require_floating(op, "a target in the shape of logits", target.dtype());
    if (options.ignore_index >= 0) {
      fail<Error>("cross_entropy: ignore_index is for labels, but the target is probabilities");
    }
    const DType result = promote_types(dtype, target.dtype());
    target = target.to(compute_dtype(result));
    if (smoothing > 0) {
      target =
          std::move(target) * (1 - smoothing) + smoothing / static_cast<double>(classes.count());
    }
    Tensor losses =
        -classes.weighted_sum(log_probabilities_of(std::move(logits), classes) * target);
    return reduced(op, std::move(losses), options.reduction).to(result);
  }

  const Tensor labels = classes.checked(target);
  if (options.reduction == Reduction::mean && smoothing == 0 && !options.weight.defined()) {
    return apply(CrossEntropy{options.ignore_index},
                 in_rows(std::move(logits), classes, labels.numel()),
                 reshaped(labels, labels.numel()));
  }
  return classes
      .label_loss(log_probabilities_of(std::move(logits), classes), labels, options.ignore_index,
                  options.reduction, smoothing)
      .to(dtype);
}

Tensor nll_loss(Tensor log_probabilities, Tensor labels, const NllLossOptions& options) {
  const Tensor scores = autocast_up(std::move(log_probabilities));
  const Classes classes("nll_loss", "log_probabilities", scores, options.weight);
  return classes
      .label_loss(scores.to(compute_dtype(scores.dtype())), classes.checked(labels),
                  options.ignore_index, options.reduction)
      .to(scores.dtype());
}

}  // namespace weft
