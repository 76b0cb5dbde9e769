#pragma once

#include <utility>

#include "weft/nn/module.h"
#include "weft/ops/loss.h"

namespace weft::detail {

/// The base of the losses. Tensors among its options are buffers: `to()` moves them, and leaves the
/// caller's where they are.
template <class Options, Tensor (*Function)(Tensor, Tensor, const Options&)>
class LossModule : public nn::Module {
 public:
  explicit LossModule(Options options = {}) : options_(std::move(options)) {
    if constexpr (requires { options_.weight; }) take_own_handle(options_.weight);
    if constexpr (requires { options_.pos_weight; }) take_own_handle(options_.pos_weight);
  }

  Tensor operator()(Tensor x, Tensor target) const {
    return Function(std::move(x), std::move(target), options_);
  }

  void members([[maybe_unused]] nn::Members& m) override {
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

}  // namespace weft::detail

// The loss functions as modules that keep their options: `nn::MSELoss loss; loss(x, target)`.
namespace weft::nn {

struct CrossEntropyLoss : detail::LossModule<CrossEntropyOptions, cross_entropy> {
  using LossModule::LossModule;
};
struct NLLLoss : detail::LossModule<NllLossOptions, nll_loss> {
  using LossModule::LossModule;
};
struct MSELoss : detail::LossModule<LossOptions, mse_loss> {
  using LossModule::LossModule;
};
struct L1Loss : detail::LossModule<LossOptions, l1_loss> {
  using LossModule::LossModule;
};
struct HuberLoss : detail::LossModule<HuberLossOptions, huber_loss> {
  using LossModule::LossModule;
};
struct SmoothL1Loss : detail::LossModule<SmoothL1LossOptions, smooth_l1_loss> {
  using LossModule::LossModule;
};
struct BCELoss : detail::LossModule<BinaryCrossEntropyOptions, binary_cross_entropy> {
  using LossModule::LossModule;
};
struct BCEWithLogitsLoss
    : detail::LossModule<BinaryCrossEntropyWithLogitsOptions, binary_cross_entropy_with_logits> {
  using LossModule::LossModule;
};
struct KLDivLoss : detail::LossModule<KlDivOptions, kl_div> {
  using LossModule::LossModule;
};

}  // namespace weft::nn
