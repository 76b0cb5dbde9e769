#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/core/tensor.h"

namespace weft {

/// The inner product of two vectors.
[[nodiscard]] WEFT_API Tensor dot(const Tensor& a, const Tensor& b);

/// The matrix of `a[i] * b[j]`, for vectors `a` and `b`.
[[nodiscard]] WEFT_API Tensor outer(const Tensor& a, const Tensor& b);

/// The cross product along `dim`, by default the first of size 3. The others broadcast.
[[nodiscard]] WEFT_API Tensor cross(const Tensor& a, const Tensor& b,
                                    std::optional<int64_t> dim = {});

struct CdistOptions {
  detail::ByName _{};
  double p = 2;  ///< Of the norm, from 0 to infinity.
};

/// The distance [..., P, R] from each row of `a` [..., P, M] to each row of `b` [..., R, M].
[[nodiscard]] WEFT_API Tensor cdist(const Tensor& a, const Tensor& b,
                                    const CdistOptions& options = {});

/// Sums products over the last `dims` dimensions of `a` and the first `dims` of `b`.
[[nodiscard]] WEFT_API Tensor tensordot(const Tensor& a, const Tensor& b, int64_t dims = 2);
/// The same over `a_dims` and `b_dims`, which are paired in order.
[[nodiscard]] WEFT_API Tensor tensordot(const Tensor& a, const Tensor& b, const Dims& a_dims,
                                        const Dims& b_dims);

/// Sums products in Einstein's notation: `einsum("bij,bjk->bik", a, b)`.
[[nodiscard]] WEFT_API Tensor einsum(std::string_view equation,
                                     const std::vector<Tensor>& operands);
template <std::convertible_to<Tensor>... Tensors>
[[nodiscard]] Tensor einsum(std::string_view equation, Tensors&&... operands) {
  return einsum(equation, std::vector<Tensor>{std::forward<Tensors>(operands)...});
}

}  // namespace weft
