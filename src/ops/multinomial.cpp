#include <cmath>

#include "dispatch/apply.h"
#include "ops/checks.h"
#include "ops/draws.h"
#include "ops/probabilities.h"
#include "ops/result_layout.h"
#include "weft/ops/elementwise.h"
#include "weft/ops/random.h"
#include "weft/ops/reduction.h"
#include "weft/ops/sort.h"

namespace weft {
namespace {

/// weights, draws -> indices
struct Categorical {
  static constexpr std::string_view name = "multinomial";
  static constexpr bool differentiable = false;

  [[nodiscard]] static Layout infer(Inputs in) { return contiguous_layout(in[1].shape, int64); }
  [[nodiscard]] static kernel::Categorical kernel(Inputs /*in*/) { return {}; }
};

/// Throws unless every row can give `distinct` different indices.
void check_weights(const Tensor& weights, int64_t distinct) {
  if (const auto least = amin(weights).item<double>(); !(least >= 0)) {
    fail<Error>(
        "multinomial: a weight is {}, but each must be 0 or more; for logits, take softmax() first",
        least);
  }
  if (const auto most = amax(sum(weights, -1)).item<double>(); !std::isfinite(most)) {
    fail<Error>("multinomial: a row of weights sums to {}; each sum must be finite", most);
  }
  const auto positive = amin(sum(weights > 0, -1)).item<int64_t>();
  if (positive == 0) fail<Error>("multinomial: a row of weights is all zero; one must be positive");
  if (positive < distinct) {
    fail<Error>(
        "multinomial: cannot draw {} different indices from a row with {} positive weights; "
        "draw fewer, or pass {{.replacement = true}}",
        distinct, positive);
  }
}

}  // namespace

Tensor multinomial(const Tensor& weights, int64_t num_samples, const MultinomialOptions& options) {
  constexpr std::string_view op = Categorical::name;
  const TensorImpl& given = impl(weights, op);
  require_floating(op, "weights", given.dtype);
  if (given.rank() < 1 || given.rank() > 2 || given.shape.back() == 0) {
    fail<ShapeError>("multinomial: weights is {}, but must be [n] or [rows, n], with n at least 1",
                     given.shape);
  }
  if (num_samples < 1)
    fail<ShapeError>("multinomial: cannot draw {} samples; ask for 1 or more", num_samples);
  const int64_t distinct = options.replacement ? 1 : num_samples;
  if (distinct > given.shape.back()) {
    fail<ShapeError>(
        "multinomial: cannot draw {} different indices from {}; "
        "draw fewer, or pass {{.replacement = true}}",
        distinct, given.shape.back());
  }
  const Tensor wide = weights.detach().to(float64);
  if (has_values(wide)) check_weights(wide, distinct);

  if (distinct == 1) {
    const Shape shape = replaced(given.shape, given.rank() - 1, num_samples);
    result_layout(op, shape, int64);
    return apply(
        Categorical{}, wide,
        rand(shape, {.generator = options.generator, .dtype = float64, .device = given.device}));
  }
  // A race: each index arrives after an exponential wait at its own rate, and the first ones win.
  Tensor speeds = wide / sum(wide, -1, {.keepdim = true}) /
                  exponential_draws(op, impl(wide), 1, options.generator);
  return topk(where(wide > 0, std::move(speeds), -1), num_samples).indices;
}

}  // namespace weft
