// The norms whose groups of elements are rows: layer, RMS, group and instance norm.

#include <limits>

#include "dispatch/apply.h"
#include "ops/autocast.h"
#include "ops/checks.h"
#include "ops/running_moments.h"
#include "ops/shapes.h"
#include "ops/standardise.h"
#include "weft/core/grad_mode.h"
#include "weft/ops/elementwise.h"
#include "weft/ops/normalization.h"
#include "weft/ops/reduction.h"

namespace weft {
namespace {

/// x [M, N], [weight], [bias] -> y, statistics
struct RowNorm : kernel::RowNorm {
  std::string_view name;

  [[nodiscard]] static std::array<Layout, 2> infer(Inputs in) {
    const Layout& x = in[0];
    return {x, contiguous_layout({x.shape[0], 2}, compute_dtype(x.dtype))};
  }
  [[nodiscard]] kernel::RowNorm kernel(Inputs /*in*/) const { return *this; }

  [[nodiscard]] static Saves saves(int /*input*/) {
    return Saves::input(0) | Saves::input(1) | Saves::output(1);
  }
  void derive(Backward& b) const {
    const Tensor x = b.input(0);
    const Tensor weight = b.input(1);
    if (is_grad_enabled() || x.numel() == 0) {
      const Standardised plain(x, 1, centred, eps);
      const Tensor g = b.gradient().to(plain.values().dtype());
      if (b.needs(0)) b.give(0, plain.input_gradient(weight.defined() ? g * weight : g));
      if (b.needs(1)) b.give(1, sum(g * plain.values(), 0));
      if (b.needs(2)) b.give(2, sum(g, 0));
      return;
    }

    const Layout sums = contiguous_layout({2, x.size(1)}, compute_dtype(x.dtype()));
    const std::array gradients{b.needs(0) ? allocate(impl(x), x.device()) : Tensor(),
                               b.needs(1) || b.needs(2) ? allocate(sums, x.device()) : Tensor()};
    launch(kernel::RowNormBackward{centred}, x.device(),
           std::array{b.gradient().contiguous(), x, b.output(1), weight}, gradients);
    if (b.needs(0)) b.give(0, gradients[0]);
    if (b.needs(1)) b.give(1, gradients[1][0]);
    if (b.needs(2)) b.give(2, gradients[1][1]);
  }
};

/// Normalises `x` as `rows` rows of `length`.
Tensor normalise_rows(const RowNorm& op, const Tensor& x, int64_t rows, int64_t length,
                      Tensor weight = {}, Tensor bias = {}) {
  require_eps(op.name, op.eps);
  if (length == 0) return x.clone();
  Tensor matrix = relaid(x.contiguous(), contiguous_layout({rows, length}, x.dtype()));
  return relaid(apply(op, std::move(matrix), std::move(weight), std::move(bias)),
                contiguous_layout(x.shape(), x.dtype()));
}

Tensor normalise_last(const RowNorm& op, const Tensor& x, const Shape& last, Tensor weight,
                      Tensor bias) {
  const Layout& input = impl(x, op.name);
  const int split = input.rank() - last.size();
  if (last.empty() || split < 0 || sublist(input.shape, split, input.rank()) != last) {
    fail<ShapeError>("{}: x is {}, but must end in normalized_shape {}{}", op.name, input.shape,
                     last, last.empty() ? ", which needs a size" : "");
  }
  require_floating(op.name, "x", input.dtype);
  return normalise_rows(op, x, product(sublist(input.shape, 0, split)), product(last),
                        norm_parameter(op.name, "weight", std::move(weight), input, last),
                        norm_parameter(op.name, "bias", std::move(bias), input, last));
}

/// A vector [C] that broadcasts along the channels of `x`.
Tensor along_channels(const Tensor& values, const Layout& x) {
  return values.view(column_shape(x.shape[1], 1, x.rank()));
}

Tensor normalise_groups(const RowNorm& op, const Tensor& x, int64_t groups, Tensor weight,
                        Tensor bias) {
  const Layout& input = impl(x);
  require_floating(op.name, "x", input.dtype);
  weight = norm_parameter(op.name, "weight", std::move(weight), input, input.shape[1]);
  bias = norm_parameter(op.name, "bias", std::move(bias), input, input.shape[1]);

  const int64_t length = product(sublist(input.shape, 1, input.rank())) / groups;
  Tensor y = normalise_rows(op, x.to(compute_dtype(input.dtype)), input.shape[0] * groups, length);
  if (weight.defined() && bias.defined()) {
    y = addcmul(along_channels(bias, input), std::move(y), along_channels(weight, input));
  } else if (weight.defined()) {
    y = std::move(y) * along_channels(weight, input);
  } else if (bias.defined()) {
    y = std::move(y) + along_channels(bias, input);
  }
  return std::move(y).to(input.dtype);
}

}  // namespace

Tensor layer_norm(Tensor x, const Shape& normalized_shape, Tensor weight, Tensor bias,
                  const LayerNormOptions& options) {
  return normalise_last({{options.eps, true}, "layer_norm"}, autocast_up(std::move(x)),
                        normalized_shape, autocast_up(std::move(weight)),
                        autocast_up(std::move(bias)));
}

Tensor rms_norm(Tensor x, const Shape& normalized_shape, Tensor weight,
                const RmsNormOptions& options) {
  const double epsilon = impl(x, "rms_norm").dtype == float64
                             ? std::numeric_limits<double>::epsilon()
                             : std::numeric_limits<float>::epsilon();
  return normalise_last({{options.eps.value_or(epsilon), false}, "rms_norm"},
                        autocast_up(std::move(x)), normalized_shape, autocast_up(std::move(weight)),
                        {});
}

Tensor group_norm(Tensor x, int64_t num_groups, Tensor weight, Tensor bias,
                  const GroupNormOptions& options) {
  const Shape shape = impl(x, "group_norm").shape;
  if (shape.size() < 2) fail<ShapeError>("group_norm: x is {}, but must be [N, C, ...]", shape);
  if (num_groups < 1 || shape[1] % num_groups != 0) {
    fail<ShapeError>("group_norm: cannot split the {} channels of x {} into {} groups", shape[1],
                     shape, num_groups);
  }
  return normalise_groups({{options.eps, true}, "group_norm"}, autocast_up(std::move(x)),
                          num_groups, autocast_up(std::move(weight)), autocast_up(std::move(bias)));
}

Tensor instance_norm(Tensor x, const Tensor& running_mean, const Tensor& running_var, Tensor weight,
                     Tensor bias, const InstanceNormOptions& options) {
  constexpr std::string_view name = "instance_norm";
  const Layout& input = impl(x, name);
  if (input.rank() < 3) {
    fail<ShapeError>("instance_norm: x is {}, but must be [N, C, L, ...]", input.shape);
  }
  const RunningMoments running(name, input, running_mean, running_var);
  if (!options.use_input_stats) {
    running.require_present("use_input_stats");
    return batch_norm(std::move(x), running_mean, running_var, std::move(weight), std::move(bias),
                      {.eps = options.eps});
  }

  const int64_t length = product(sublist(input.shape, 2, input.rank()));
  if (length == 1) {
    fail<ShapeError>("instance_norm: x {} has one value per channel and example, so no variance",
                     input.shape);
  }
  Tensor y = normalise_groups({{options.eps, true}, name}, x, std::max<int64_t>(input.shape[1], 1),
                              std::move(weight), std::move(bias));
  if (running.present() && input.numel() > 0) {
    const Tensor rows = x.detach().to(compute_dtype(input.dtype)).flatten(2);
    running.update(mean(rows, {0, 2}), mean(var(rows, 2), 0), options.momentum);
  }
  return y;
}

}  // namespace weft
