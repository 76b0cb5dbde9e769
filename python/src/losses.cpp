// Past `weight`, options are keywords only: PyTorch has deprecated arguments in between.

#include "bindings.h"
#include "weft/ops/loss.h"

namespace weft::python {
namespace {

using In = const Tensor&;
using Name = const std::string&;

Reduction reduction_named(const char* op, Name name) {
  return choose<Reduction>(op, name,
                           {{"none", Reduction::none},
                            {"mean", Reduction::mean},
                            {"sum", Reduction::sum},
                            {"batchmean", Reduction::batchmean}});
}

}  // namespace

void bind_losses(nb::module_& m) {
  const auto loss = [&](const char* name, auto op, const auto&... options) {
    def(m, name, op, "input"_a, "target"_a, options...);
  };
  const auto weight = "weight"_a = nb::none();
  const auto ignore_index = "ignore_index"_a = CrossEntropyOptions().ignore_index;
  const auto reduction = "reduction"_a = "mean";

  const auto of_logits = [](In x, In target, Maybe w, int64_t ignored, Name how, double smoothing) {
    return cross_entropy(x, target,
                         {.weight = or_absent(w),
                          .ignore_index = ignored,
                          .reduction = reduction_named("cross_entropy", how),
                          .label_smoothing = smoothing});
  };
  loss("cross_entropy", of_logits, weight, nb::kw_only(), ignore_index, reduction,
       "label_smoothing"_a = 0.0);
  const auto of_logarithms = [](In x, In target, Maybe w, int64_t ignored, Name how) {
    return nll_loss(x, target,
                    {.weight = or_absent(w),
                     .ignore_index = ignored,
                     .reduction = reduction_named("nll_loss", how)});
  };
  loss("nll_loss", of_logarithms, weight, nb::kw_only(), ignore_index, reduction);

  for (const auto& row : Table<Tensor(Tensor, Tensor, const LossOptions&)>{{"mse_loss", mse_loss},
                                                                           {"l1_loss", l1_loss}}) {
    const auto plain = [row](In x, In target, Name how) {
      return row.op(x, target, {.reduction = reduction_named(row.name, how)});
    };
    loss(row.name, plain, nb::kw_only(), reduction);
  }
  const auto huber = [](In x, In target, Name how, double delta) {
    return huber_loss(x, target, {.reduction = reduction_named("huber_loss", how), .delta = delta});
  };
  loss("huber_loss", huber, reduction, "delta"_a = HuberLossOptions().delta);
  const auto smooth = [](In x, In target, Name how, double beta) {
    return smooth_l1_loss(x, target,
                          {.reduction = reduction_named("smooth_l1_loss", how), .beta = beta});
  };
  loss("smooth_l1_loss", smooth, nb::kw_only(), reduction, "beta"_a = SmoothL1LossOptions().beta);

  const auto binary = [](In x, In target, Maybe w, Name how) {
    return binary_cross_entropy(
        x, target,
        {.weight = or_absent(w), .reduction = reduction_named("binary_cross_entropy", how)});
  };
  loss("binary_cross_entropy", binary, weight, nb::kw_only(), reduction);
  const auto binary_logits = [](In x, In target, Maybe w, Name how, Maybe pos_weight) {
    return binary_cross_entropy_with_logits(
        x, target,
        {.weight = or_absent(w),
         .reduction = reduction_named("binary_cross_entropy_with_logits", how),
         .pos_weight = or_absent(pos_weight)});
  };
  loss("binary_cross_entropy_with_logits", binary_logits, weight, nb::kw_only(), reduction,
       "pos_weight"_a = nb::none());

  const auto divergence = [](In x, In target, Name how, bool log_target) {
    return kl_div(x, target,
                  {.reduction = reduction_named("kl_div", how), .log_target = log_target});
  };
  loss("kl_div", divergence, nb::kw_only(), reduction, "log_target"_a = false);
}

}  // namespace weft::python
