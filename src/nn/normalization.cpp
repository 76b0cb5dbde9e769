#include "weft/nn/normalization.h"

#include "core/tensor_impl.h"
#include "nn/construction.h"
#include "weft/ops/normalization.h"

namespace weft::nn {
namespace {

/// A parameter full of `value` if it is `wanted`, and otherwise an absent tensor.
Tensor parameter_if(bool wanted, double value, std::string_view layer, const Shape& shape,
                    const auto& options) {
  for (const int64_t size : shape) require_size(layer, "a size", size);
  const TensorOptions where = placement(layer, options);
  return wanted ? full(shape, value, where).requires_grad_() : Tensor();
}

std::string or_none(std::optional<double> value) { return value ? text("{}", *value) : "none"; }

}  // namespace

LayerNorm::LayerNorm(const Shape& normalized_shape, const LayerNormOptions& options)
    : weight(parameter_if(options.elementwise_affine, 1, "LayerNorm", normalized_shape, options)),
      bias(parameter_if(weight.defined() && options.bias, 0, "LayerNorm", normalized_shape,
                        options)),
      normalized_shape_(normalized_shape),
      eps_(options.eps) {}

Tensor LayerNorm::forward(Tensor x) {
  return layer_norm(std::move(x), normalized_shape_, weight, bias, {.eps = eps_});
}

void LayerNorm::members(Members& m) { m("weight", weight)("bias", bias); }

std::string LayerNorm::extra_repr() const {
  return text("{}, eps={}, elementwise_affine={}, bias={}", normalized_shape_, eps_,
              weight.defined(), bias.defined());
}

RMSNorm::RMSNorm(const Shape& normalized_shape, const RMSNormOptions& options)
    : weight(parameter_if(options.elementwise_affine, 1, "RMSNorm", normalized_shape, options)),
      normalized_shape_(normalized_shape),
      eps_(options.eps) {}

Tensor RMSNorm::forward(Tensor x) {
  return rms_norm(std::move(x), normalized_shape_, weight, {.eps = eps_});
}

void RMSNorm::members(Members& m) { m("weight", weight); }

std::string RMSNorm::extra_repr() const {
  return text("{}, eps={}, elementwise_affine={}", normalized_shape_, or_none(eps_),
              weight.defined());
}

GroupNorm::GroupNorm(int64_t num_groups, int64_t num_channels, const GroupNormOptions& options)
    : weight(parameter_if(options.affine, 1, "GroupNorm", num_channels, options)),
      bias(parameter_if(options.affine && options.bias, 0, "GroupNorm", num_channels, options)),
      num_groups_(num_groups),
      num_channels_(num_channels),
      eps_(options.eps) {
  if (num_groups < 1 || num_channels % num_groups != 0) {
    fail<ShapeError>("GroupNorm: {} channels do not divide into {} groups", num_channels,
                     num_groups);
  }
}

Tensor GroupNorm::forward(Tensor x) {
  return group_norm(std::move(x), num_groups_, weight, bias, {.eps = eps_});
}

void GroupNorm::members(Members& m) { m("weight", weight)("bias", bias); }

std::string GroupNorm::extra_repr() const {
  return text("{}, {}, eps={}, affine={}, bias={}", num_groups_, num_channels_, eps_,
              weight.defined(), bias.defined());
}

ChannelNorm::ChannelNorm(std::string_view name, int64_t num_features,
                         const BatchNormOptions& options)
    : weight(parameter_if(options.affine, 1, name, num_features, options)),
      bias(parameter_if(options.affine && options.bias, 0, name, num_features, options)),
      name_(name),
      num_features_(num_features),
      eps_(options.eps),
      momentum_(options.momentum) {
  if (!options.track_running_stats) return;
  running_mean = zeros(num_features, placement(name, options));
  running_var = ones(num_features, placement(name, options));
  num_batches_tracked = zeros({}, {.dtype = int64, .device = options.device});
}

ChannelNorm::ChannelNorm(std::string_view name, int64_t num_features,
                         const InstanceNormOptions& options)
    : ChannelNorm(name, num_features,
                  BatchNormOptions{.eps = options.eps,
                                   .momentum = options.momentum,
                                   .affine = options.affine,
                                   .track_running_stats = options.track_running_stats,
                                   .device = options.device,
                                   .dtype = options.dtype,
                                   .bias = options.bias}) {}

void ChannelNorm::members(Members& m) {
  m("weight", weight)("bias", bias);
  m.buffer("running_mean", running_mean).buffer("running_var", running_var);
  m.buffer("num_batches_tracked", num_batches_tracked);
}

std::string ChannelNorm::extra_repr() const {
  return text("{}, eps={}, momentum={}, affine={}, bias={}, track_running_stats={}", num_features_,
              eps_, or_none(momentum_), weight.defined(), bias.defined(), running_mean.defined());
}

void ChannelNorm::require_rank(const Tensor& x, int least, int most, std::string_view forms) const {
  if (const int rank = impl(x, name_).rank(); rank < least || rank > most) {
    fail<ShapeError>("{}: x is {}, but must be {}", name_, x.shape(), forms);
  }
}

Tensor ChannelNorm::over_batch(Tensor x) const {
  const bool counts = is_training() && num_batches_tracked.defined();
  double momentum = momentum_.value_or(0);
  if (counts && !momentum_ && !num_batches_tracked.device().is_meta()) {
    momentum = 1 / (num_batches_tracked.item<double>() + 1);
  }
  Tensor y = batch_norm(
      std::move(x), running_mean, running_var, weight, bias,
      {.training = is_training() || !running_mean.defined(), .momentum = momentum, .eps = eps_});
  // Only now, so that a batch which is refused does not count.
  if (counts) num_batches_tracked.add_(1);
  return y;
}

Tensor ChannelNorm::over_instances(Tensor x, int dims) const {
  if (x.dim() == dims + 1) return over_instances(x.unsqueeze(0), dims).squeeze(0);
  return instance_norm(std::move(x), running_mean, running_var, weight, bias,
                       {.use_input_stats = is_training() || !running_mean.defined(),
                        .momentum = momentum_.value_or(0),
                        .eps = eps_});
}

BatchNorm1d::BatchNorm1d(int64_t num_features, const BatchNormOptions& options)
    : ChannelNorm("BatchNorm1d", num_features, options) {}

Tensor BatchNorm1d::forward(Tensor x) {
  require_rank(x, 2, 3, "[N, C] or [N, C, L]");
  return over_batch(std::move(x));
}

BatchNorm2d::BatchNorm2d(int64_t num_features, const BatchNormOptions& options)
    : ChannelNorm("BatchNorm2d", num_features, options) {}

Tensor BatchNorm2d::forward(Tensor x) {
  require_rank(x, 4, 4, "[N, C, H, W]");
  return over_batch(std::move(x));
}

InstanceNorm1d::InstanceNorm1d(int64_t num_features, const InstanceNormOptions& options)
    : ChannelNorm("InstanceNorm1d", num_features, options) {}

Tensor InstanceNorm1d::forward(Tensor x) {
  require_rank(x, 2, 3, "[N, C, L] or [C, L]");
  return over_instances(std::move(x), 1);
}

InstanceNorm2d::InstanceNorm2d(int64_t num_features, const InstanceNormOptions& options)
    : ChannelNorm("InstanceNorm2d", num_features, options) {}

Tensor InstanceNorm2d::forward(Tensor x) {
  require_rank(x, 3, 4, "[N, C, H, W] or [C, H, W]");
  return over_instances(std::move(x), 2);
}

}  // namespace weft::nn
