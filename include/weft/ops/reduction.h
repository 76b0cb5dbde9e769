#pragma once

#include <cstdint>
#include <optional>

#include "weft/core/tensor.h"

// A reduction without dimensions covers the whole tensor. The forms with dimensions are templates
// only so that they lose ties: GCC 12 would read `{.keepdim = true}` as dimension 1.
namespace weft {

struct ReduceOptions {
  detail::ByName _{};
  bool keepdim = false;  ///< Leaves each reduced dimension in place, with size 1.
};

struct SumOptions {
  detail::ByName _{};
  bool keepdim = false;
  std::optional<DType> dtype{};  ///< Converts the input to this first.
};

/// Integers and bools sum to int64. Half types accumulate in float32.
[[nodiscard]] WEFT_API Tensor sum(Tensor x, const SumOptions& options = {});
template <class = void>
[[nodiscard]] Tensor sum(Tensor x, const Dims& dims, const SumOptions& options = {});
extern template WEFT_API Tensor sum(Tensor, const Dims&, const SumOptions&);

[[nodiscard]] WEFT_API Tensor mean(Tensor x, const SumOptions& options = {});
template <class = void>
[[nodiscard]] Tensor mean(Tensor x, const Dims& dims, const SumOptions& options = {});
extern template WEFT_API Tensor mean(Tensor, const Dims&, const SumOptions&);

/// The largest value, or NaN if there is one. Ties share the gradient evenly.
[[nodiscard]] WEFT_API Tensor amax(Tensor x, const ReduceOptions& options = {});
template <class = void>
[[nodiscard]] Tensor amax(Tensor x, const Dims& dims, const ReduceOptions& options = {});
extern template WEFT_API Tensor amax(Tensor, const Dims&, const ReduceOptions&);

[[nodiscard]] WEFT_API Tensor amin(Tensor x, const ReduceOptions& options = {});
template <class = void>
[[nodiscard]] Tensor amin(Tensor x, const Dims& dims, const ReduceOptions& options = {});
extern template WEFT_API Tensor amin(Tensor, const Dims&, const ReduceOptions&);

/// The index of the first largest value, or of the first NaN. Without `dim`, its row-major
/// position.
[[nodiscard]] WEFT_API Tensor argmax(Tensor x, const ReduceOptions& options = {});
template <class = void>
[[nodiscard]] Tensor argmax(Tensor x, int64_t dim, const ReduceOptions& options = {});
extern template WEFT_API Tensor argmax(Tensor, int64_t, const ReduceOptions&);

[[nodiscard]] WEFT_API Tensor argmin(Tensor x, const ReduceOptions& options = {});
template <class = void>
[[nodiscard]] Tensor argmin(Tensor x, int64_t dim, const ReduceOptions& options = {});
extern template WEFT_API Tensor argmin(Tensor, int64_t, const ReduceOptions&);

}  // namespace weft
