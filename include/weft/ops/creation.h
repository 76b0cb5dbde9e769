#pragma once

#include <cstddef>
#include <initializer_list>
#include <optional>
#include <span>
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
template <detail::Number T>
[[nodiscard]] Tensor tensor(const std::vector<T>& values, const Shape& shape,
                            const TensorOptions& options = {}) {
  return tensor(std::span(values), shape, options);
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

}  // namespace weft
