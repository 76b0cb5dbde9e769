#pragma once

#include <utility>

#include "weft/nn/module.h"
#include "weft/ops/loss.h"

// The loss functions as modules that keep their options: `nn::MSELoss loss; loss(x, target)`.
namespace weft::nn {

/// The tensors among the options are buffers, so `to()` moves them, but not the caller's.
template <class Options, Tensor (*Function)(Tensor, Tensor, const Options&)>
class Loss : public Module {
 public:
  explicit Loss(Options options = {}) : options_(std::move(options)) {
    if constexpr (requires { options_.weight; }) take_own_handle(options_.weight);
    if constexpr (requires { options_.pos_weight; }) take_own_handle(options_.pos_weight);
  }

  Tensor operator()(Tensor x, Tensor target) const {
    return Function(std::move(x), std::move(target), options_);
  }

  void members([[maybe_unused]] Members& m) override {
    if constexpr (requires { options_.weight; }) m.buffer("weight", options_.weight);
    if constexpr (requires { options_.pos_weight; }) m.buffer("pos_weight", options_.pos_weight);
  }

 private:
  /// One that requires a gradient stays shared, so that the gradient reaches it.
  static void take_own_handle(Tensor& weight) {
    if (weight.defined() && !weight.requires_grad()) weight = weight.detach();
  }

  Options options_;
};

struct CrossEntropyLoss : Loss<CrossEntropyOptions, cross_entropy> {
  using Loss::Loss;
};
struct NLLLoss : Loss<NllLossOptions, nll_loss> {
  using Loss::Loss;
};
struct MSELoss : Loss<LossOptions, mse_loss> {
  using Loss::Loss;
};
struct L1Loss : Loss<LossOptions, l1_loss> {
  using Loss::Loss;
};
struct HuberLoss : Loss<HuberLossOptions, huber_loss> {
  using Loss::Loss;
};
struct SmoothL1Loss : Loss<SmoothL1LossOptions, smooth_l1_loss> {
  using Loss::Loss;
};
struct BCELoss : Loss<BinaryCrossEntropyOptions, binary_cross_entropy> {
  using Loss::Loss;
};
struct BCEWithLogitsLoss
    : Loss<BinaryCrossEntropyWithLogitsOptions, binary_cross_entropy_with_logits> {
  using Loss::Loss;
};
struct KLDivLoss : Loss<KlDivOptions, kl_div> {
  using Loss::Loss;
};

}  // namespace weft::nn
