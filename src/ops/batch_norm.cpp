#include "dispatch/apply.h"
#include "ops/checks.h"
#include "ops/running_moments.h"
#include "ops/standardise.h"
#include "ops/temporaries.h"
#include "weft/core/grad_mode.h"
#include "weft/ops/elementwise.h"
#include "weft/ops/normalization.h"
#include "weft/ops/reduction.h"

namespace weft {
namespace {

constexpr std::string_view op_name = "batch_norm";

Layout two_per_channel(const Layout& x) {
  return contiguous_layout({2, x.shape[1]}, compute_dtype(x.dtype));
}

/// x [A, C, B] -> the mean and variance of each channel. `BatchNorm` differentiates through it.
struct ChannelMoments {
  static constexpr std::string_view name = op_name;
  static constexpr bool differentiable = false;

  [[nodiscard]] static Layout infer(Inputs in) { return two_per_channel(in[0]); }
  [[nodiscard]] static kernel::ChannelMoments kernel(Inputs /*in*/) { return {}; }
};

/// x [A, C, B], mean, variance, [weight], [bias] -> y
struct BatchNorm {
  static constexpr std::string_view name = op_name;
  double eps;
  bool own_moments;

  [[nodiscard]] static Layout infer(Inputs in) { return in[0]; }
  [[nodiscard]] kernel::BatchNorm kernel(Inputs /*in*/) const { return {eps}; }

  [[nodiscard]] static Saves saves(int /*input*/) {
    return Saves::input(0) | Saves::input(1) | Saves::input(2) | Saves::input(3);
  }
  void derive(Backward& b) const {
    const Tensor x = b.input(0);
    if (is_grad_enabled() || x.numel() == 0) return derive_in_plain_ops(b);

    const std::array gradients{b.needs(0) ? allocate(impl(x), x.device()) : Tensor(),
                               allocate(two_per_channel(impl(x)), x.device())};
    launch(kernel::BatchNormBackward{eps, own_moments}, x.device(),
           std::array{b.gradient().contiguous(), x, b.input(1), b.input(2), b.input(3)}, gradients);
    if (b.needs(0)) b.give(0, gradients[0]);
    if (b.needs(3)) b.give(3, gradients[1][0]);
    if (b.needs(4)) b.give(4, gradients[1][1]);
  }

  void derive_in_plain_ops(Backward& b) const {
    const Tensor x = b.input(0);
    const Tensor weight = b.input(3);
    const Tensor g = b.gradient().to(compute_dtype(x.dtype()));
    const Tensor weighted = weight.defined() ? g * weight.unsqueeze(1) : g;
    Tensor values;
    if (own_moments) {
      const Standardised plain(x, {0, 2}, true, eps);
      values = plain.values();
      if (b.needs(0)) b.give(0, plain.input_gradient(weighted));
    } else {
      const Tensor scale = rsqrt(b.input(2) + eps).unsqueeze(1);
      values = (x - b.input(1).unsqueeze(1)) * scale;
      if (b.needs(0)) b.give(0, weighted * scale);
    }
    if (b.needs(3)) b.give(3, sum(g * values, {0, 2}));
    if (b.needs(4)) b.give(4, sum(g, {0, 2}));
  }
};

/// The nearer to `x` of the two orders that the kernels take: channels last, or contiguous.
struct Arrangement {
  explicit Arrangement(const Layout& x) {
    const int64_t length = product(sublist(x.shape, 2, x.rank()));
    Dims order = all_dims(x.rank());
    Shape folded{x.shape[0], x.shape[1], length};
    if (memory_order(x).back() == 1) {
      order = inserted(without(order, 1), x.rank() - 1, 1);
      folded = {x.shape[0] * length, x.shape[1], 1};
    }
    whole = ordered_layout(x.shape, order, x.dtype);
    for_kernel = contiguous_layout(folded, x.dtype);
  }

  Layout whole;
  Layout for_kernel;
};

bool is_tracked(const Tensor& x) { return is_grad_enabled() && x.defined() && x.requires_grad(); }

}  // namespace

Tensor batch_norm(Tensor x, const Tensor& running_mean, const Tensor& running_var, Tensor weight,
                  Tensor bias, const BatchNormOptions& options) {
  const Layout input = impl(x, op_name);
  if (input.rank() < 2) {
    fail<ShapeError>("batch_norm: x is {}, but must be [N, C, ...]", input.shape);
  }
  const RunningMoments running(op_name, input, running_mean, running_var);
  weight = norm_parameter(op_name, "weight", std::move(weight), input, input.shape[1]);
  bias = norm_parameter(op_name, "bias", std::move(bias), input, input.shape[1]);
  require_eps(op_name, options.eps);

  const int64_t count = product(without(input.shape, 1));
  if (options.training && count == 1) {
    fail<ShapeError>(
        "batch_norm: x {} has one value per channel, so no variance to train on; call eval(), or "
        "drop a last batch of one",
        input.shape);
  }
  if (!options.training) running.require_present("training");
  if (input.numel() == 0 && options.training) return x.clone();

  const Arrangement arrangement(input);
  x = relaid(laid_out(std::move(x), arrangement.whole), arrangement.for_kernel);
  const BatchNorm op{options.eps, options.training};
  if (options.training) {
    const Tensor moments = apply(ChannelMoments{}, x);
    x = apply(op, std::move(x), moments[0], moments[1], std::move(weight), std::move(bias));
    const double unbias = static_cast<double>(count) / static_cast<double>(count - 1);
    if (running.present()) running.update(moments[0], moments[1] * unbias, options.momentum);
  } else if (impl(x).is_sole_owner() && impl(x).fills_storage() && !is_tracked(x) &&
             !is_tracked(weight) && !is_tracked(bias)) {
    x = as_new_result(std::move(x));
    apply_into(x, op, x, running.mean(), running.variance(), std::move(weight), std::move(bias));
  } else {
    x = apply(op, std::move(x), running.mean(), running.variance(), std::move(weight),
              std::move(bias));
  }
  return relaid(std::move(x), arrangement.whole);
}

}  // namespace weft
