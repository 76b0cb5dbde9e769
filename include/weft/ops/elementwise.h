#pragma once

#include <utility>

#include "weft/core/tensor.h"

// These ops broadcast and promote as PyTorch does, and keep their inputs' memory order. They take
// tensors by value so that they can write into a temporary that nothing else can see.
namespace weft {

[[nodiscard]] WEFT_API Tensor neg(Tensor x);
[[nodiscard]] WEFT_API Tensor sqrt(Tensor x);
[[nodiscard]] WEFT_API Tensor exp(Tensor x);
[[nodiscard]] WEFT_API Tensor log(Tensor x);
[[nodiscard]] WEFT_API Tensor relu(Tensor x);

/// uint8 pixels as float32 in [0, 1]: `x / 255`.
[[nodiscard]] WEFT_API Tensor to_unit_float(Tensor x);

[[nodiscard]] WEFT_API Tensor add(Operand a, Operand b, const AddOptions& options = {});
[[nodiscard]] WEFT_API Tensor sub(Operand a, Operand b, const AddOptions& options = {});
[[nodiscard]] WEFT_API Tensor mul(Operand a, Operand b);
/// True division: integers give float32.
[[nodiscard]] WEFT_API Tensor div(Operand a, Operand b);

[[nodiscard]] WEFT_API Tensor eq(Operand a, Operand b);
[[nodiscard]] WEFT_API Tensor ne(Operand a, Operand b);
[[nodiscard]] WEFT_API Tensor lt(Operand a, Operand b);
[[nodiscard]] WEFT_API Tensor le(Operand a, Operand b);
[[nodiscard]] WEFT_API Tensor gt(Operand a, Operand b);
[[nodiscard]] WEFT_API Tensor ge(Operand a, Operand b);

/// `a` where the bool tensor `condition` is true, and `b` elsewhere.
[[nodiscard]] WEFT_API Tensor where(Tensor condition, Operand a, Operand b);

[[nodiscard]] WEFT_API Tensor operator-(Tensor x);
[[nodiscard]] WEFT_API Tensor operator+(Operand a, Operand b);
[[nodiscard]] WEFT_API Tensor operator-(Operand a, Operand b);
[[nodiscard]] WEFT_API Tensor operator*(Operand a, Operand b);
[[nodiscard]] WEFT_API Tensor operator/(Operand a, Operand b);
[[nodiscard]] WEFT_API Tensor operator==(Operand a, Operand b);
[[nodiscard]] WEFT_API Tensor operator!=(Operand a, Operand b);
[[nodiscard]] WEFT_API Tensor operator<(Operand a, Operand b);
[[nodiscard]] WEFT_API Tensor operator<=(Operand a, Operand b);
[[nodiscard]] WEFT_API Tensor operator>(Operand a, Operand b);
[[nodiscard]] WEFT_API Tensor operator>=(Operand a, Operand b);

// Writes in place, like `add_` and its siblings.
inline const Tensor& operator+=(const Tensor& x, Operand y) { return x.add_(std::move(y)); }
inline const Tensor& operator-=(const Tensor& x, Operand y) { return x.sub_(std::move(y)); }
inline const Tensor& operator*=(const Tensor& x, Operand y) { return x.mul_(std::move(y)); }
inline const Tensor& operator/=(const Tensor& x, Operand y) { return x.div_(std::move(y)); }
inline Tensor operator+=(Tensor&& x, Operand y) { return std::move(x).add_(std::move(y)); }
inline Tensor operator-=(Tensor&& x, Operand y) { return std::move(x).sub_(std::move(y)); }
inline Tensor operator*=(Tensor&& x, Operand y) { return std::move(x).mul_(std::move(y)); }
inline Tensor operator/=(Tensor&& x, Operand y) { return std::move(x).div_(std::move(y)); }

}  // namespace weft
