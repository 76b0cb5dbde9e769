#include "weft/ops/softmax.h"

#include "dispatch/apply.h"
#include "ops/autocast.h"
#include "ops/checks.h"
#include "weft/core/grad_mode.h"
#include "weft/ops/elementwise.h"
#include "weft/ops/reduction.h"

namespace weft {
namespace {

struct SoftmaxBackward : kernel::SoftmaxBackward {
  static constexpr std::string_view name = "softmax's backward";
  static constexpr bool differentiable = false;

  [[nodiscard]] static Layout infer(Inputs in) { return dense_like(in[1], in[1].dtype); }
  [[nodiscard]] kernel::SoftmaxBackward kernel(Inputs /*in*/) const { return *this; }

  /// The same in plain ops, which can be differentiated again.
  [[nodiscard]] Tensor decomposed(const Tensor& g, const Tensor& y) const {
    if (log) return g - exp(y) * sum(g, dim, {.keepdim = true});
    return y * (g - sum(g * y, dim, {.keepdim = true}));
  }
};

struct Softmax : kernel::Softmax {
  std::string_view name;

  [[nodiscard]] Layout infer(Inputs in) const {
    require_floating(name, "x", in[0].dtype);
    return dense_like(in[0], in[0].dtype);
  }
  [[nodiscard]] kernel::Softmax kernel(Inputs /*in*/) const { return *this; }

  [[nodiscard]] static Saves saves(int /*input*/) { return Saves::output(); }
  void derive(Backward& b) const {
    const SoftmaxBackward fused{{dim, log}};
    b.give(0, is_grad_enabled() ? fused.decomposed(b.gradient(), b.output())
                                : apply(fused, b.gradient(), b.output()));
  }
};

Tensor normalized(std::string_view op, bool log, Tensor x, int64_t dim,
                  const SoftmaxOptions& options) {
  const Softmax softmax{{wrap_dim(op, dim, impl(x, op).rank()), log}, op};
  return apply(softmax, options.dtype ? x.to(*options.dtype) : autocast_up(std::move(x)));
}

}  // namespace

Tensor softmax(Tensor x, int64_t dim, const SoftmaxOptions& options) {
  return normalized("softmax", false, std::move(x), dim, options);
}

Tensor log_softmax(Tensor x, int64_t dim, const SoftmaxOptions& options) {
  return normalized("log_softmax", true, std::move(x), dim, options);
}

}  // namespace weft
