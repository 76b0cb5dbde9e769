#pragma once

#include <cstdint>

#include "weft/core/tensor.h"
#include "weft/ops/reduction.h"

// Equal elements keep their order, -0 equals 0, and NaN is larger than any number. Without `dim`,
// these work along the last dimension.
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

/// The elements in order, by default from the smallest up, and where each one was.
[[nodiscard]] WEFT_API ValuesAndIndices sort(Tensor x, const SortOptions& options = {});
[[nodiscard]] WEFT_API ValuesAndIndices sort(Tensor x, detail::Dim dim,
                                             const SortOptions& options = {});

/// The indices that `sort` gives.
[[nodiscard]] WEFT_API Tensor argsort(Tensor x, const SortOptions& options = {});
[[nodiscard]] WEFT_API Tensor argsort(Tensor x, detail::Dim dim, const SortOptions& options = {});

/// The `k` largest elements, from the largest down; or the smallest, from the smallest up.
[[nodiscard]] WEFT_API ValuesAndIndices topk(Tensor x, int64_t k, const TopkOptions& options = {});
[[nodiscard]] WEFT_API ValuesAndIndices topk(Tensor x, int64_t k, detail::Dim dim,
                                             const TopkOptions& options = {});

}  // namespace weft
