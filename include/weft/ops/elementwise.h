#pragma once

#include <cstdint>
#include <optional>
#include <utility>

#include "weft/core/tensor.h"

// These ops broadcast and promote as PyTorch does, and keep their inputs' memory order. They take
// tensors by value so that they can write into a temporary that nothing else can see.
namespace weft {

/// Where `round` sends a value that is halfway between two results.
enum class Halves : uint8_t {
  even,  ///< To the even one, as in PyTorch.
  away,  ///< Away from zero, as `std::round` does.
};

/// How `div` rounds its quotient.
enum class RoundingMode : uint8_t {
  none,   ///< True division: integers give float32.
  trunc,  ///< Towards zero, as in C++.
  floor,  ///< Down, as in Python.
};

struct RoundOptions {
  detail::ByName _{};
  int decimals = 0;  ///< Places after the point; -2 rounds to hundreds.
  Halves halves = Halves::even;
};

struct NanToNumOptions {
  detail::ByName _{};
  double nan = 0;
  std::optional<double> posinf{};  ///< By default the dtype's largest finite value.
  std::optional<double> neginf{};  ///< By default its lowest.
};

struct DivOptions {
  detail::ByName _{};
  RoundingMode rounding_mode = RoundingMode::none;
};

struct AddcmulOptions {
  detail::ByName _{};
  Scalar value = 1;  ///< Multiplies the product.
};

struct CloseOptions {
  detail::ByName _{};
  double rtol = 1e-5;
  double atol = 1e-8;
  bool equal_nan = false;
};

// Signs and rounding

[[nodiscard]] WEFT_API Tensor abs(Tensor x);
[[nodiscard]] WEFT_API Tensor neg(Tensor x);
[[nodiscard]] WEFT_API Tensor sign(Tensor x);
[[nodiscard]] WEFT_API Tensor ceil(Tensor x);
[[nodiscard]] WEFT_API Tensor floor(Tensor x);
[[nodiscard]] WEFT_API Tensor round(Tensor x, const RoundOptions& options = {});
[[nodiscard]] WEFT_API Tensor trunc(Tensor x);
/// `x - trunc(x)`
[[nodiscard]] WEFT_API Tensor frac(Tensor x);

// Functions of a real number. Integers give float32, except in `square`.

[[nodiscard]] WEFT_API Tensor reciprocal(Tensor x);
[[nodiscard]] WEFT_API Tensor square(Tensor x);
[[nodiscard]] WEFT_API Tensor sqrt(Tensor x);
[[nodiscard]] WEFT_API Tensor rsqrt(Tensor x);
[[nodiscard]] WEFT_API Tensor exp(Tensor x);
[[nodiscard]] WEFT_API Tensor exp2(Tensor x);
[[nodiscard]] WEFT_API Tensor expm1(Tensor x);
[[nodiscard]] WEFT_API Tensor log(Tensor x);
[[nodiscard]] WEFT_API Tensor log2(Tensor x);
[[nodiscard]] WEFT_API Tensor log10(Tensor x);
[[nodiscard]] WEFT_API Tensor log1p(Tensor x);
/// `log(1 + exp(x))`, which never overflows.
[[nodiscard]] WEFT_API Tensor log1pexp(Tensor x);
[[nodiscard]] WEFT_API Tensor sin(Tensor x);
[[nodiscard]] WEFT_API Tensor cos(Tensor x);
[[nodiscard]] WEFT_API Tensor tan(Tensor x);
[[nodiscard]] WEFT_API Tensor asin(Tensor x);
[[nodiscard]] WEFT_API Tensor acos(Tensor x);
[[nodiscard]] WEFT_API Tensor atan(Tensor x);
[[nodiscard]] WEFT_API Tensor sinh(Tensor x);
[[nodiscard]] WEFT_API Tensor cosh(Tensor x);
[[nodiscard]] WEFT_API Tensor tanh(Tensor x);
[[nodiscard]] WEFT_API Tensor asinh(Tensor x);
[[nodiscard]] WEFT_API Tensor acosh(Tensor x);
[[nodiscard]] WEFT_API Tensor atanh(Tensor x);
[[nodiscard]] WEFT_API Tensor sigmoid(Tensor x);
[[nodiscard]] WEFT_API Tensor erf(Tensor x);

/// uint8 pixels as float32 in [0, 1]: `x / 255`.
[[nodiscard]] WEFT_API Tensor to_unit_float(Tensor x);

// Special values

[[nodiscard]] WEFT_API Tensor isnan(Tensor x);
[[nodiscard]] WEFT_API Tensor isinf(Tensor x);
[[nodiscard]] WEFT_API Tensor isfinite(Tensor x);
[[nodiscard]] WEFT_API Tensor nan_to_num(Tensor x, const NanToNumOptions& options = {});

// Arithmetic. Integers wrap where they overflow, and dividing one by zero throws.

[[nodiscard]] WEFT_API Tensor add(Operand a, Operand b, const AddOptions& options = {});
[[nodiscard]] WEFT_API Tensor sub(Operand a, Operand b, const AddOptions& options = {});
[[nodiscard]] WEFT_API Tensor mul(Operand a, Operand b);
[[nodiscard]] WEFT_API Tensor div(Operand a, Operand b, const DivOptions& options = {});
[[nodiscard]] WEFT_API Tensor floor_divide(Operand a, Operand b);
/// What `floor_divide` leaves, with the sign of `b`. It is also `a % b`.
[[nodiscard]] WEFT_API Tensor remainder(Operand a, Operand b);
/// What division towards zero leaves, with the sign of `a`.
[[nodiscard]] WEFT_API Tensor fmod(Operand a, Operand b);
[[nodiscard]] WEFT_API Tensor pow(Operand base, Operand exponent);
[[nodiscard]] WEFT_API Tensor atan2(Operand y, Operand x);
[[nodiscard]] WEFT_API Tensor hypot(Operand a, Operand b);
/// `start + weight * (end - start)`, exact at both ends.
[[nodiscard]] WEFT_API Tensor lerp(Tensor start, Tensor end, Operand weight);
/// `x + value * a * b`
[[nodiscard]] WEFT_API Tensor addcmul(Tensor x, Tensor a, Tensor b,
                                      const AddcmulOptions& options = {});

// Choices. NaN in any operand of the first three gives NaN.

[[nodiscard]] WEFT_API Tensor minimum(Operand a, Operand b);
[[nodiscard]] WEFT_API Tensor maximum(Operand a, Operand b);
/// Each bound is a number or a tensor, and one of them may be `{}`. Where they cross, `max` wins.
[[nodiscard]] WEFT_API Tensor clamp(Tensor x, std::optional<Operand> min,
                                    std::optional<Operand> max = {});
/// `a` where the bool tensor `condition` is true, and `b` elsewhere.
[[nodiscard]] WEFT_API Tensor where(Tensor condition, Operand a, Operand b);

// Comparisons

[[nodiscard]] WEFT_API Tensor eq(Operand a, Operand b);
[[nodiscard]] WEFT_API Tensor ne(Operand a, Operand b);
[[nodiscard]] WEFT_API Tensor lt(Operand a, Operand b);
[[nodiscard]] WEFT_API Tensor le(Operand a, Operand b);
[[nodiscard]] WEFT_API Tensor gt(Operand a, Operand b);
[[nodiscard]] WEFT_API Tensor ge(Operand a, Operand b);
/// Where `a == b`, or `abs(a - b)` is finite and at most `atol + rtol * abs(b)`.
[[nodiscard]] WEFT_API Tensor isclose(Operand a, Operand b, const CloseOptions& options = {});
/// Whether `isclose` holds everywhere.
[[nodiscard]] WEFT_API bool allclose(Operand a, Operand b, const CloseOptions& options = {});

// Logic, in which every value but zero is true.

[[nodiscard]] WEFT_API Tensor logical_not(Tensor x);
[[nodiscard]] WEFT_API Tensor logical_and(Operand a, Operand b);
[[nodiscard]] WEFT_API Tensor logical_or(Operand a, Operand b);
[[nodiscard]] WEFT_API Tensor logical_xor(Operand a, Operand b);

// Bits of integers and bools. A shift by a negative count, or past the width, moves every bit out.

[[nodiscard]] WEFT_API Tensor bitwise_not(Tensor x);
[[nodiscard]] WEFT_API Tensor bitwise_and(Operand a, Operand b);
[[nodiscard]] WEFT_API Tensor bitwise_or(Operand a, Operand b);
[[nodiscard]] WEFT_API Tensor bitwise_xor(Operand a, Operand b);
[[nodiscard]] WEFT_API Tensor bitwise_left_shift(Operand a, Operand b);
[[nodiscard]] WEFT_API Tensor bitwise_right_shift(Operand a, Operand b);

// Operators. `~` is `bitwise_not`, and `!` is `logical_not`.

[[nodiscard]] WEFT_API Tensor operator-(Tensor x);
[[nodiscard]] WEFT_API Tensor operator~(Tensor x);
[[nodiscard]] WEFT_API Tensor operator!(Tensor x);
[[nodiscard]] WEFT_API Tensor operator+(Operand a, Operand b);
[[nodiscard]] WEFT_API Tensor operator-(Operand a, Operand b);
[[nodiscard]] WEFT_API Tensor operator*(Operand a, Operand b);
[[nodiscard]] WEFT_API Tensor operator/(Operand a, Operand b);
[[nodiscard]] WEFT_API Tensor operator%(Operand a, Operand b);
[[nodiscard]] WEFT_API Tensor operator&(Operand a, Operand b);
[[nodiscard]] WEFT_API Tensor operator|(Operand a, Operand b);
[[nodiscard]] WEFT_API Tensor operator^(Operand a, Operand b);
[[nodiscard]] WEFT_API Tensor operator<<(Operand a, Operand b);
[[nodiscard]] WEFT_API Tensor operator>>(Operand a, Operand b);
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
WEFT_API const Tensor& operator%=(const Tensor& x, Operand y);
WEFT_API const Tensor& operator&=(const Tensor& x, Operand y);
WEFT_API const Tensor& operator|=(const Tensor& x, Operand y);
WEFT_API const Tensor& operator^=(const Tensor& x, Operand y);
WEFT_API const Tensor& operator<<=(const Tensor& x, Operand y);
WEFT_API const Tensor& operator>>=(const Tensor& x, Operand y);
inline Tensor operator+=(Tensor&& x, Operand y) { return std::move(x).add_(std::move(y)); }
inline Tensor operator-=(Tensor&& x, Operand y) { return std::move(x).sub_(std::move(y)); }
inline Tensor operator*=(Tensor&& x, Operand y) { return std::move(x).mul_(std::move(y)); }
inline Tensor operator/=(Tensor&& x, Operand y) { return std::move(x).div_(std::move(y)); }
WEFT_API Tensor operator%=(Tensor&& x, Operand y);
WEFT_API Tensor operator&=(Tensor&& x, Operand y);
WEFT_API Tensor operator|=(Tensor&& x, Operand y);
WEFT_API Tensor operator^=(Tensor&& x, Operand y);
WEFT_API Tensor operator<<=(Tensor&& x, Operand y);
WEFT_API Tensor operator>>=(Tensor&& x, Operand y);

}  // namespace weft
