#pragma once

#include <cstdint>
#include <optional>

#include "weft/core/tensor.h"

// A reduction without dimensions covers the whole tensor. The forms with `Dims` are templates
// only so that they lose ties: GCC 12 would read `{.keepdim = true}` as dimension 1.
namespace weft {

namespace detail {

/// One dimension. Only an integer converts to it, so that neither `sort(x, {})` nor `max(x, 0.5)`
/// can quietly mean dimension 0.
struct Dim {
  template <Integer T>
  constexpr Dim(T dim) : index(static_cast<int64_t>(dim)) {}

  int64_t index;
};

}  // namespace detail

struct ReduceOptions {
  detail::ByName _{};
  bool keepdim = false;  ///< Leaves each reduced dimension in place, with size 1.
};

struct SumOptions {
  detail::ByName _{};
  bool keepdim = false;
  std::optional<DType> dtype{};  ///< Converts the input to this first.
};

struct VarOptions {
  detail::ByName _{};
  double correction = 1;  ///< Is taken from the count that the sum of squares is divided by.
  bool keepdim = false;
};

struct NormOptions {
  detail::ByName _{};
  double p = 2;  ///< Any order. 0 counts non-zeros, and an infinity picks a magnitude.
  bool keepdim = false;
  std::optional<DType> dtype{};  ///< Converts the input to this first.
};

struct NormalizeOptions {
  detail::ByName _{};
  double p = 2;
  double eps = 1e-12;  ///< The least that is divided by.
};

struct ScanOptions {
  detail::ByName _{};
  std::optional<DType> dtype{};  ///< Converts the input to this first.
};

/// Chosen elements, and where along the dimension they were: `auto [values, indices] = max(x, 1)`.
struct ValuesAndIndices {
  Tensor values;
  Tensor indices;
};

/// Integers and bools sum to int64. Half types accumulate in float32.
[[nodiscard]] WEFT_API Tensor sum(Tensor x, const SumOptions& options = {});
template <class = void>
[[nodiscard]] Tensor sum(Tensor x, const Dims& dims, const SumOptions& options = {});
extern template WEFT_API Tensor sum(Tensor, const Dims&, const SumOptions&);

/// A sum in which NaN counts as zero.
[[nodiscard]] WEFT_API Tensor nansum(Tensor x, const SumOptions& options = {});
template <class = void>
[[nodiscard]] Tensor nansum(Tensor x, const Dims& dims, const SumOptions& options = {});
extern template WEFT_API Tensor nansum(Tensor, const Dims&, const SumOptions&);

/// The mean, of floating-point values.
[[nodiscard]] WEFT_API Tensor mean(Tensor x, const SumOptions& options = {});
template <class = void>
[[nodiscard]] Tensor mean(Tensor x, const Dims& dims, const SumOptions& options = {});
extern template WEFT_API Tensor mean(Tensor, const Dims&, const SumOptions&);

/// Integers and bools multiply to int64. The gradient never divides, so zeros do it no harm.
[[nodiscard]] WEFT_API Tensor prod(Tensor x, const SumOptions& options = {});
template <class = void>
[[nodiscard]] Tensor prod(Tensor x, const Dims& dims, const SumOptions& options = {});
extern template WEFT_API Tensor prod(Tensor, const Dims&, const SumOptions&);

/// The largest value, or NaN if there is one. Ties share the gradient evenly.
[[nodiscard]] WEFT_API Tensor amax(Tensor x, const ReduceOptions& options = {});
template <class = void>
[[nodiscard]] Tensor amax(Tensor x, const Dims& dims, const ReduceOptions& options = {});
extern template WEFT_API Tensor amax(Tensor, const Dims&, const ReduceOptions&);

/// As `amax`, for the smallest value.
[[nodiscard]] WEFT_API Tensor amin(Tensor x, const ReduceOptions& options = {});
template <class = void>
[[nodiscard]] Tensor amin(Tensor x, const Dims& dims, const ReduceOptions& options = {});
extern template WEFT_API Tensor amin(Tensor, const Dims&, const ReduceOptions&);

/// The largest value, or NaN if there is one. Ties share the gradient evenly.
[[nodiscard]] WEFT_API Tensor max(Tensor x, const ReduceOptions& options = {});
/// The first largest value or NaN along `dim`, which alone gets the gradient, and its index.
[[nodiscard]] WEFT_API ValuesAndIndices max(Tensor x, detail::Dim dim,
                                            const ReduceOptions& options = {});

/// As `max`, for the smallest value.
[[nodiscard]] WEFT_API Tensor min(Tensor x, const ReduceOptions& options = {});
[[nodiscard]] WEFT_API ValuesAndIndices min(Tensor x, detail::Dim dim,
                                            const ReduceOptions& options = {});

/// The index of the first largest value, or of the first NaN. Without `dim`, its row-major
/// position.
[[nodiscard]] WEFT_API Tensor argmax(Tensor x, const ReduceOptions& options = {});
[[nodiscard]] WEFT_API Tensor argmax(Tensor x, detail::Dim dim, const ReduceOptions& options = {});

/// As `argmax`, for the smallest value.
[[nodiscard]] WEFT_API Tensor argmin(Tensor x, const ReduceOptions& options = {});
[[nodiscard]] WEFT_API Tensor argmin(Tensor x, detail::Dim dim, const ReduceOptions& options = {});

/// The variance. It stays accurate when the mean dwarfs the spread.
[[nodiscard]] WEFT_API Tensor var(Tensor x, const VarOptions& options = {});
template <class = void>
[[nodiscard]] Tensor var(Tensor x, const Dims& dims, const VarOptions& options = {});
extern template WEFT_API Tensor var(Tensor, const Dims&, const VarOptions&);

/// PyTorch's `std`. Where it is zero, so is its gradient.
[[nodiscard]] WEFT_API Tensor stddev(Tensor x, const VarOptions& options = {});
template <class = void>
[[nodiscard]] Tensor stddev(Tensor x, const Dims& dims, const VarOptions& options = {});
extern template WEFT_API Tensor stddev(Tensor, const Dims&, const VarOptions&);

/// The vector norm, however many dimensions it covers. Where it is zero, so is its gradient. As in
/// `sum`, the second argument is a dimension: `torch.norm(x, 1)` is `norm(x, {.p = 1})`.
[[nodiscard]] WEFT_API Tensor norm(Tensor x, const NormOptions& options = {});
template <class = void>
[[nodiscard]] Tensor norm(Tensor x, const Dims& dims, const NormOptions& options = {});
extern template WEFT_API Tensor norm(Tensor, const Dims&, const NormOptions&);

/// `x` divided by its norm over `dims`, which by default is dimension 1.
[[nodiscard]] WEFT_API Tensor normalize(Tensor x, const NormalizeOptions& options = {});
template <class = void>
[[nodiscard]] Tensor normalize(Tensor x, const Dims& dims, const NormalizeOptions& options = {});
extern template WEFT_API Tensor normalize(Tensor, const Dims&, const NormalizeOptions&);

/// `log(sum(exp(x)))`, without overflow. Integers give float32.
[[nodiscard]] WEFT_API Tensor logsumexp(Tensor x, const ReduceOptions& options = {});
template <class = void>
[[nodiscard]] Tensor logsumexp(Tensor x, const Dims& dims, const ReduceOptions& options = {});
extern template WEFT_API Tensor logsumexp(Tensor, const Dims&, const ReduceOptions&);

/// Whether no element is zero. The result is bool, but as in PyTorch uint8 gives uint8.
[[nodiscard]] WEFT_API Tensor all(Tensor x, const ReduceOptions& options = {});
template <class = void>
[[nodiscard]] Tensor all(Tensor x, const Dims& dims, const ReduceOptions& options = {});
extern template WEFT_API Tensor all(Tensor, const Dims&, const ReduceOptions&);

/// Whether some element is not zero, in the dtype that `all` gives.
[[nodiscard]] WEFT_API Tensor any(Tensor x, const ReduceOptions& options = {});
template <class = void>
[[nodiscard]] Tensor any(Tensor x, const Dims& dims, const ReduceOptions& options = {});
extern template WEFT_API Tensor any(Tensor, const Dims&, const ReduceOptions&);

/// Running sums and products along `dim`. Integers and bools give int64.
[[nodiscard]] WEFT_API Tensor cumsum(Tensor x, int64_t dim, const ScanOptions& options = {});
[[nodiscard]] WEFT_API Tensor cumprod(Tensor x, int64_t dim, const ScanOptions& options = {});

}  // namespace weft
