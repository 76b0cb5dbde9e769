#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/core/tensor.h"

namespace weft {

struct TensorOptions {
  detail::ByName _{};
  /// By default float32 for real numbers, int64 for integers, and the model's for a `_like` op.
  std::optional<DType> dtype{};
  /// By default `default_device()`, and the model's for a `_like` op.
  std::optional<Device> device{};
  bool requires_grad = false;
};

namespace detail {

/// A number, or braces around more of these. Every pair of braces is a dimension.
struct Nested {
  Nested() = default;
  template <Number T>
  Nested(T value) : number(value) {}
  Nested(std::initializer_list<Nested> list) : items(list) {}

  std::optional<Scalar> number;
  std::vector<Nested> items;
};

WEFT_API Tensor copy_of(const void* values, size_t count, DType dtype, const Shape& shape,
                        const TensorOptions& options);

WEFT_API void require_count(const Shape& shape, size_t count);
WEFT_API Tensor adopt(void* values, DType dtype, const Shape& shape, std::shared_ptr<void> owner,
                      const TensorOptions& options);

WEFT_API Tensor identity(int64_t rows, int64_t columns, const TensorOptions& options);

/// A new tensor, with the dtype and device that the options ask for.
WEFT_API Tensor deliver(const Tensor& host, const TensorOptions& options);

}  // namespace detail

/// A tensor from a number or from nested braces: `tensor({{1.0, 2.0}, {3.0, 4.0}})`.
[[nodiscard]] WEFT_API Tensor tensor(const detail::Nested& values,
                                     const TensorOptions& options = {});

/// A copy of `values`, read in row-major order. The dtype is `T`'s unless the options name another.
template <class T, size_t Extent>
[[nodiscard]] Tensor tensor(std::span<T, Extent> values, const Shape& shape,
                            const TensorOptions& options = {}) {
  return detail::copy_of(values.data(), values.size(), dtype_of<T>, shape, options);
}
template <detail::Number T, size_t Size>
[[nodiscard]] Tensor tensor(const std::array<T, Size>& values, const Shape& shape,
                            const TensorOptions& options = {}) {
  return tensor(std::span(values), shape, options);
}
template <detail::Number T>
[[nodiscard]] Tensor tensor(const std::vector<T>& values, const Shape& shape,
                            const TensorOptions& options = {}) {
  if constexpr (std::is_same_v<T, bool>) {
    const std::vector<uint8_t> unpacked(values.begin(), values.end());
    return detail::copy_of(unpacked.data(), unpacked.size(), bool_, shape, options);
  } else {
    return tensor(std::span(values), shape, options);
  }
}

/// Takes over the vector's memory, with no copy unless the dtype or the device has to change.
template <detail::Number T>
  requires(!std::is_same_v<T, bool>)
[[nodiscard]] Tensor tensor(std::vector<T>&& values, const Shape& shape,
                            const TensorOptions& options = {}) {
  detail::require_count(shape, values.size());
  const auto owner = std::make_shared<std::vector<T>>(std::move(values));
  return detail::adopt(owner->data(), dtype_of<T>, shape, owner, options);
}

/// Any of those without a shape, as one dimension: `tensor(rewards)`.
template <class List>
  requires detail::Number<typename std::remove_cvref_t<List>::value_type> &&
           requires(List list) { list.size(); }
[[nodiscard]] Tensor tensor(List&& values, const TensorOptions& options = {}) {
  const Shape shape = values.size();
  return tensor(std::forward<List>(values), shape, options);
}

/// A tensor whose elements are not initialised.
[[nodiscard]] WEFT_API Tensor empty(const Shape& shape, const TensorOptions& options = {});
[[nodiscard]] WEFT_API Tensor zeros(const Shape& shape, const TensorOptions& options = {});
[[nodiscard]] WEFT_API Tensor ones(const Shape& shape, const TensorOptions& options = {});
[[nodiscard]] WEFT_API Tensor full(const Shape& shape, Scalar value,
                                   const TensorOptions& options = {});

// These take the shape, the memory order, the dtype and the device of `model`.
[[nodiscard]] WEFT_API Tensor empty_like(const Tensor& model, const TensorOptions& options = {});
[[nodiscard]] WEFT_API Tensor zeros_like(const Tensor& model, const TensorOptions& options = {});
[[nodiscard]] WEFT_API Tensor ones_like(const Tensor& model, const TensorOptions& options = {});
[[nodiscard]] WEFT_API Tensor full_like(const Tensor& model, Scalar value,
                                        const TensorOptions& options = {});

/// `start`, `start + step` and so on, stopping before `end`.
[[nodiscard]] WEFT_API Tensor arange(Scalar end, const TensorOptions& options = {});
[[nodiscard]] WEFT_API Tensor arange(Scalar start, Scalar end, const TensorOptions& options = {});
[[nodiscard]] WEFT_API Tensor arange(Scalar start, Scalar end, Scalar step,
                                     const TensorOptions& options = {});

struct LinspaceOptions {
  detail::ByName _{};
  std::optional<DType> dtype{};  ///< By default float32.
  std::optional<Device> device{};
  bool requires_grad = false;
  bool endpoint = true;  ///< When false, the values stop one step before `end`.
};

/// `steps` evenly spaced values from `start` to `end`.
[[nodiscard]] WEFT_API Tensor linspace(double start, double end, int64_t steps,
                                       const LinspaceOptions& options = {});

struct LogspaceOptions {
  detail::ByName _{};
  double base = 10;
  std::optional<DType> dtype{};  ///< By default float32.
  std::optional<Device> device{};
  bool requires_grad = false;
};

/// The base to the power of each of `linspace(start, end, steps)`.
[[nodiscard]] WEFT_API Tensor logspace(double start, double end, int64_t steps,
                                       const LogspaceOptions& options = {});

/// Ones on the diagonal and zeros elsewhere.
[[nodiscard]] WEFT_API Tensor eye(int64_t size, const TensorOptions& options = {});
// A template, so that `eye(3, {})` does not mean no columns.
template <detail::Integer Columns>
[[nodiscard]] Tensor eye(int64_t rows, Columns columns, const TensorOptions& options = {}) {
  return detail::identity(rows, static_cast<int64_t>(columns), options);
}

struct DiagOptions {
  detail::ByName _{};
  int64_t diagonal = 0;            ///< Positive is above the main diagonal, and negative below it.
  std::optional<DType> dtype{};    ///< By default the input's.
  std::optional<Device> device{};  ///< By default the input's.
  bool requires_grad = false;
};

/// A square matrix with the vector `x` on a diagonal, or a copy of a diagonal of the matrix `x`.
[[nodiscard]] WEFT_API Tensor diag(const Tensor& x, const DiagOptions& options = {});

/// Each matrix of `x`, with zeros above a diagonal.
[[nodiscard]] WEFT_API Tensor tril(Tensor x, const DiagOptions& options = {});
/// Each matrix of `x`, with zeros below a diagonal.
[[nodiscard]] WEFT_API Tensor triu(Tensor x, const DiagOptions& options = {});

// The same three with the diagonal alone: `tril(x, -1)`. They are templates so that only an integer
// can be read as one.

template <detail::Integer Offset>
[[nodiscard]] Tensor diag(const Tensor& x, Offset offset) {
  return diag(x, {.diagonal = static_cast<int64_t>(offset)});
}
template <detail::Integer Offset>
[[nodiscard]] Tensor tril(Tensor x, Offset offset) {
  return tril(std::move(x), {.diagonal = static_cast<int64_t>(offset)});
}
template <detail::Integer Offset>
[[nodiscard]] Tensor triu(Tensor x, Offset offset) {
  return triu(std::move(x), {.diagonal = static_cast<int64_t>(offset)});
}

enum class GridIndexing : uint8_t {
  ij,  ///< Vector `i` runs along dimension `i`.
  xy,  ///< The first two are swapped, as for an image.
};

struct MeshgridOptions {
  detail::ByName _{};
  GridIndexing indexing = GridIndexing::ij;
  std::optional<DType> dtype{};    ///< By default the input's.
  std::optional<Device> device{};  ///< By default the input's.
  bool requires_grad = false;
};

/// A view of each vector, expanded to the grid that they span together.
[[nodiscard]] WEFT_API std::vector<Tensor> meshgrid(const std::vector<Tensor>& vectors,
                                                    const MeshgridOptions& options = {});

namespace detail {

/// The element type that holds a `T`: `T` itself, if it has a dtype.
template <Number T>
using ElementFor =
    std::conditional_t<(std::is_unsigned_v<T> && sizeof(T) > 1), int64_t,
                       std::conditional_t<std::is_same_v<T, long double>, double, T>>;

/// A tensor of successive results of `next()`.
template <class Next>
Tensor tabulate(const Shape& shape, Next next, const TensorOptions& options) {
  using T = ElementFor<decltype(next())>;
  if (options.device.value_or(default_device()).is_meta()) {
    return deliver(empty(shape, {.dtype = dtype_of<T>, .device = Device::meta()}), options);
  }
  Tensor host = empty(shape, {.dtype = dtype_of<T>, .device = Device::cpu()});
  for (T& element : host.span<T>()) element = static_cast<T>(next());
  return deliver(host, options);
}

// A variadic function is not tried with no indices, where its fold might not compile.
template <class Function, size_t... Dim>
concept TakesIndices = (sizeof...(Dim) > 0 || !std::is_invocable_v<Function&, int64_t>) &&
                       std::is_invocable_v<Function&, decltype(int64_t{Dim})...>;

[[noreturn]] WEFT_API void fail_index_count(const Shape& shape);

/// Counts up to the rank of `shape`, which is known only at run time.
template <class Function, size_t... Dim>
Tensor generate_at_rank(const Shape& shape, Function& function, const TensorOptions& options,
                        std::index_sequence<Dim...> /*dims*/) {
  constexpr int rank = sizeof...(Dim);
  if constexpr (TakesIndices<Function, Dim...>) {
    if (shape.size() == rank) {
      Shape at{(Dim * 0)...};
      const auto next = [&] {
        const auto value = function(int64_t{at[Dim]}...);
        for (int d = rank - 1; d >= 0 && ++at[d] == shape[d]; --d) at[d] = 0;
        return value;
      };
      return tabulate(shape, next, options);
    }
  }
  if constexpr (rank < max_rank) {
    return generate_at_rank(shape, function, options,
                            std::make_index_sequence<sizeof...(Dim) + 1>());
  } else {
    fail_index_count(shape);
  }
}

}  // namespace detail

/// A tensor of `function(i, j, ...)`, called with one `int64_t` per dimension in row-major order.
/// The dtype is that of its result unless the options name another.
template <class Function>
[[nodiscard]] Tensor generate(const Shape& shape, Function function,
                              const TensorOptions& options = {}) {
  return detail::generate_at_rank(shape, function, options, std::index_sequence<>());
}

}  // namespace weft
