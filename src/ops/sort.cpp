// The kernel finds only the order. Gathering by it gives the values, and their derivative.

#include "weft/ops/sort.h"

#include "core/fail.h"
#include "dispatch/apply.h"
#include "ops/views.h"
#include "weft/ops/indexing.h"

namespace weft {
namespace {

struct Sort : kernel::Sort {
  static constexpr bool differentiable = false;
  std::string_view name;
  /// How many to keep, if not all.
  std::optional<int64_t> k;

  [[nodiscard]] Layout infer(Inputs in) const {
    const Shape& shape = in[0].shape;
    if (k && (*k < 0 || *k > shape[dim])) {
      fail<ShapeError>("{}: k is {}, but dimension {} of {} allows 0 to {}", name, *k, dim, shape,
                       shape[dim]);
    }
    return contiguous_layout(replaced(shape, dim, k.value_or(shape[dim])), int64);
  }
  [[nodiscard]] kernel::Sort kernel(Inputs /*in*/) const { return *this; }
};

Tensor order_of(std::string_view op, const Tensor& x, int64_t dim, bool descending,
                std::optional<int64_t> k = {}) {
  const int d = wrap_dim(op, dim, impl(x, op).rank());
  if (x.dim() > 0) return apply(Sort{{d, descending}, op, k}, x);
  // As in PyTorch, a 0-d tensor keeps its element even when none is asked for.
  return reshaped(order_of(op, x.unsqueeze(0), 0, descending, k == 0 ? 1 : k), {});
}

ValuesAndIndices with_values(const Tensor& x, int64_t dim, const Tensor& indices) {
  return {gather(x, dim, indices), indices};
}

}  // namespace

ValuesAndIndices sort(Tensor x, detail::Dim dim, const SortOptions& options) {
  return with_values(x, dim.index, order_of("sort", x, dim.index, options.descending));
}

Tensor argsort(Tensor x, detail::Dim dim, const SortOptions& options) {
  return order_of("argsort", x, dim.index, options.descending);
}

ValuesAndIndices topk(Tensor x, int64_t k, detail::Dim dim, const TopkOptions& options) {
  return with_values(x, dim.index, order_of("topk", x, dim.index, options.largest, k));
}

ValuesAndIndices sort(Tensor x, const SortOptions& options) {
  return sort(std::move(x), -1, options);
}
Tensor argsort(Tensor x, const SortOptions& options) { return argsort(std::move(x), -1, options); }
ValuesAndIndices topk(Tensor x, int64_t k, const TopkOptions& options) {
  return topk(std::move(x), k, -1, options);
}

}  // namespace weft
