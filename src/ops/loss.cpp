#include "weft/ops/loss.h"

#include "dispatch/apply.h"
#include "ops/checks.h"
#include "weft/core/grad_mode.h"
#include "weft/ops/elementwise.h"
#include "weft/ops/indexing.h"
#include "weft/ops/reduction.h"
#include "weft/ops/softmax.h"

namespace weft {
namespace {

constexpr int64_t ignored_label = -100;

struct CrossEntropyBackward {
  static constexpr std::string_view name = "cross_entropy's backward";
  static constexpr bool differentiable = false;

  [[nodiscard]] static Layout infer(Inputs in) {
    return contiguous_layout(in[1].shape, in[1].dtype);
  }
  [[nodiscard]] static kernel::CrossEntropyBackward kernel(Inputs /*in*/) {
    return {ignored_label};
  }

  /// The same in plain ops, which can be differentiated again.
  [[nodiscard]] static Tensor decomposed(const Tensor& g, const Tensor& logits,
                                         const Tensor& labels) {
    const Tensor counted = labels != ignored_label;
    const Tensor targets =
        one_hot(where(counted, labels, 0), logits.size(1), {.dtype = logits.dtype()});
    return (softmax(logits, 1) - targets) * where(counted, g / sum(counted), 0).unsqueeze(1);
  }
};

struct CrossEntropy {
  static constexpr std::string_view name = "cross_entropy";

  [[nodiscard]] static Layout infer(Inputs in) {
    const Layout& logits = in[0];
    const Layout& labels = in[1];
    require_floating(name, "logits", logits.dtype);
    if (labels.dtype != int64) {
      fail<DTypeError>(
          "cross_entropy: labels is {}, but must hold class indices as int64 or uint8; "
          "convert it with to(int64)",
          labels.dtype);
    }
    if (logits.rank() != 2 || labels.rank() != 1 || labels.shape[0] != logits.shape[0]) {
      fail<ShapeError>("cross_entropy: got logits {} and labels {}, but needs [N, classes] and [N]",
                       logits.shape, labels.shape);
    }
    return {{}, {}, logits.dtype};
  }
  [[nodiscard]] static kernel::CrossEntropy kernel(Inputs /*in*/) { return {ignored_label}; }

  [[nodiscard]] static Saves saves(int /*input*/) { return Saves::input(0) | Saves::input(1); }
  static void derive(Backward& b) {
    b.give(0, is_grad_enabled()
                  ? CrossEntropyBackward::decomposed(b.gradient(), b.input(0), b.input(1))
                  : apply(CrossEntropyBackward{}, b.gradient(), b.input(0), b.input(1)));
  }
};

}  // namespace

Tensor cross_entropy(Tensor logits, Tensor labels) {
  if (impl(labels, CrossEntropy::name).dtype == uint8) labels = labels.to(int64);
  if (impl(logits, CrossEntropy::name).rank() == 1 && labels.dim() == 0) {
    return apply(CrossEntropy{}, logits.unsqueeze(0), labels.unsqueeze(0));
  }
  return apply(CrossEntropy{}, std::move(logits), std::move(labels));
}

}  // namespace weft
