#pragma once

#include <cstdint>
#include <type_traits>

#include "weft/core/dtype.h"

namespace weft {

/// A C++ number as an op's argument: a bool, an integer or a floating-point value, kept exactly.
class Scalar {
 public:
  template <detail::Number T>
  constexpr Scalar(T value) {
    if constexpr (std::is_integral_v<T>) {
      integer_ = static_cast<int64_t>(+value);
      // An unsigned value past int64 stays a real, instead of turning negative.
      if (std::is_signed_v<T> || integer_ >= 0) dtype_ = std::is_same_v<T, bool> ? bool_ : int64;
    }
    real_ = static_cast<double>(value);
  }

  /// `bool_`, `int64` or `float64`.
  [[nodiscard]] constexpr DType dtype() const { return dtype_; }

  /// The value, converted as `static_cast` would.
  template <class T>
    requires std::is_arithmetic_v<T>
  [[nodiscard]] constexpr T to() const {
    return dtype_ == float64 ? static_cast<T>(real_) : static_cast<T>(integer_);
  }

 private:
  DType dtype_ = float64;
  int64_t integer_ = 0;
  double real_ = 0;
};

}  // namespace weft
