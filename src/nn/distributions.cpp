#include "weft/nn/distributions.h"

#include <array>
#include <cmath>
#include <limits>

#include "core/tensor_impl.h"
#include "ops/autocast.h"
#include "ops/checks.h"
#include "ops/gather_scatter.h"
#include "ops/promotion.h"
#include "ops/shapes.h"
#include "weft/core/grad_mode.h"
#include "weft/ops/elementwise.h"
#include "weft/ops/random.h"
#include "weft/ops/reduction.h"
#include "weft/ops/softmax.h"

namespace weft::distributions {
namespace {

/// Half of `log(2 pi)`.
constexpr double log_normal_divisor = 0.9189385332046727;

bool holds_everywhere(const Tensor& condition) {
  return condition.device().is_meta() || all(condition).item<bool>();
}

Shape batch_of(const Tensor& per_class) {
  return sublist(per_class.shape(), 0, static_cast<int>(per_class.dim()) - 1);
}

}  // namespace

Categorical::Categorical(const CategoricalOptions& options) {
  const bool from_probs = options.probs.defined();
  if (from_probs == options.logits.defined()) {
    fail<Error>("Categorical: got {} of probs and logits; give one",
                from_probs ? "both" : "neither");
  }
  const Tensor given = autocast_up(from_probs ? options.probs : options.logits);
  const std::string_view role = from_probs ? "probs" : "logits";
  require_floating("Categorical", role, given.dtype());
  if (given.dim() == 0 || given.size(-1) == 0) {
    fail<ShapeError>("Categorical: {} is {}, but must be [..., classes], with at least one", role,
                     given.shape());
  }
  if (from_probs) {
    probs_ = given / sum(given, -1, {.keepdim = true});
    // As in PyTorch, this keeps the logarithms and their gradients finite.
    const double epsilon = std::ldexp(1.0, 1 - significand_bits(given.dtype()));
    logits_ = log(clamp(probs_, epsilon, 1 - epsilon));
  } else {
    logits_ = log_softmax(given, -1);
    probs_ = exp(logits_);
  }
  if (options.validate_args &&
      !holds_everywhere(from_probs ? (given >= 0) & (probs_ >= 0) : probs_ >= 0)) {
    fail<Error>("Categorical: {}",
                from_probs
                    ? "probs must be finite, 0 or more, and not all 0; pass scores as .logits"
                    : "logits must hold no NaN or plus infinity, and a finite value in each row");
  }
}

Tensor Categorical::sample(const Shape& sample_shape, const DrawOptions& options) const {
  const Shape batch = batch_of(probs_);
  const Shape shape = followed_by(sample_shape, batch);
  if (contiguous_layout(shape, int64).numel() == 0) {
    return empty(shape, {.dtype = int64, .device = probs_.device()});
  }
  const Tensor rows = probs_.detach().reshape({product(batch), probs_.size(-1)});
  return multinomial(rows, product(sample_shape),
                     {.replacement = true, .generator = options.generator})
      .transpose(0, 1)
      .reshape(shape);
}

Tensor Categorical::log_prob(const Tensor& value) const {
  constexpr std::string_view op = "Categorical::log_prob";
  const Tensor index = wide_index(op, value).unsqueeze(-1);
  const Shape shape = broadcast_shapes(op, value.shape(), batch_of(logits_));
  const Places places{
      along(op, shape.size(), shape.size() + 1), followed_by(shape, 1), {&index, 1}};
  return gathered(logits_.expand(followed_by(shape, logits_.size(-1))), places).squeeze(-1);
}

Tensor Categorical::entropy() const { return -sum(where(probs_ == 0, 0, logits_) * probs_, -1); }

Normal::Normal(Operand loc, Operand scale, const NormalOptions& options) {
  const std::array given{unwrap(std::move(loc)), unwrap(std::move(scale))};
  const auto& [mean, deviation] = given;
  const Shape batch =
      broadcast_shapes("Normal", impl(mean, "Normal").shape, impl(deviation, "Normal").shape);
  const DType common = result_type(given);
  const DType dtype = is_floating_point(common) ? common : float32;
  // A number goes where the other parameter is.
  const auto placed = [&](const Tensor& own, const Tensor& other) {
    const Device beside = impl(other).is_number ? default_device() : other.device();
    if (!impl(own).is_number) return own.to(dtype).expand(batch);
    return full({}, own.item<double>(), {.dtype = dtype, .device = beside}).expand(batch);
  };
  loc_ = placed(mean, deviation);
  scale_ = placed(deviation, mean);
  if (options.validate_args && !holds_everywhere((scale_ > 0) & !isnan(loc_))) {
    fail<Error>("Normal: each scale must be positive, and no loc may be NaN");
  }
}

Tensor Normal::sample(const Shape& sample_shape, const DrawOptions& options) const {
  const NoGrad no_grad;
  return rsample(sample_shape, options);
}

Tensor Normal::rsample(const Shape& sample_shape, const DrawOptions& options) const {
  return addcmul(
      loc_, scale_,
      randn(followed_by(sample_shape, loc_.shape()),
            {.generator = options.generator, .dtype = loc_.dtype(), .device = loc_.device()}));
}

Tensor Normal::log_prob(const Tensor& value) const {
  static_cast<void>(
      broadcast_shapes("Normal::log_prob", impl(value, "Normal::log_prob").shape, loc_.shape()));
  return square((value - loc_) / scale_) * -0.5 - log(scale_) - log_normal_divisor;
}

Tensor Normal::entropy() const { return log(scale_) + (0.5 + log_normal_divisor); }

Tensor kl_divergence(const Categorical& p, const Categorical& q) {
  if (p.probs().size(-1) != q.probs().size(-1)) {
    fail<ShapeError>("kl_divergence: p has {} classes, but q has {}", p.probs().size(-1),
                     q.probs().size(-1));
  }
  const Tensor possible = p.probs() != 0;
  const Tensor ruled_out = q.probs() == 0;
  Tensor terms = where(possible & !ruled_out, p.logits() - q.logits(), 0) * p.probs();
  return sum(where(possible & ruled_out, std::numeric_limits<double>::infinity(), std::move(terms)),
             -1);
}

Tensor kl_divergence(const Normal& p, const Normal& q) {
  const Tensor ratio = p.scale() / q.scale();
  return (square(ratio) + square((p.loc() - q.loc()) / q.scale()) - 1) * 0.5 - log(ratio);
}

}  // namespace weft::distributions
