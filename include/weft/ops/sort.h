#pragma once

#include <cstdint>

#include "weft/core/tensor.h"
#include "weft/ops/reduction.h"

// Equal elements keep their order, -0 equals 0, and NaN is larger than any number. Without `dim`,
// these work along the last dimension. The forms with it are templates as in reduction.h.
namespace weft {

struct SortOptions {
  detail::ByName _{};
  bool descending = false;
  bool stable = false;  ///< Changes nothing: every sort is stable.
};

struct TopkOptions {
  detail::ByName _{};
  bool largest = true;
  bool sorted = true;  ///< Changes nothing: the results are always in order.
};

[[nodiscard]] WEFT_API ValuesAndIndices sort(Tensor x, const SortOptions& options = {});
template <class = void>
[[nodiscard]] ValuesAndIndices sort(Tensor x, int64_t dim, const SortOptions& options = {});
extern template WEFT_API ValuesAndIndices sort(Tensor, int64_t, const SortOptions&);

/// The indices that `sort` gives.
[[nodiscard]] WEFT_API Tensor argsort(Tensor x, const SortOptions& options = {});
template <class = void>
[[nodiscard]] Tensor argsort(Tensor x, int64_t dim, const SortOptions& options = {});
extern template WEFT_API Tensor argsort(Tensor, int64_t, const SortOptions&);

/// The `k` largest elements, from the largest down; or the smallest, from the smallest up.
[[nodiscard]] WEFT_API ValuesAndIndices topk(Tensor x, int64_t k, const TopkOptions& options = {});
template <class = void>
[[nodiscard]] ValuesAndIndices topk(Tensor x, int64_t k, int64_t dim,
                                    const TopkOptions& options = {});
extern template WEFT_API ValuesAndIndices topk(Tensor, int64_t, int64_t, const TopkOptions&);

}  // namespace weft
