#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>
#include <type_traits>

#include "weft/core/export.h"
#include "weft/core/half.h"

namespace weft {

/// The type of a tensor's elements.
enum class DType : uint8_t {
  bool_,
  uint8,
  int8,
  int16,
  int32,
  int64,
  float16,
  bfloat16,
  float32,
  float64,
};
using enum DType;

/// Bytes per element.
[[nodiscard]] constexpr int64_t element_size(DType dtype) {
  switch (dtype) {
    case bool_:
    case uint8:
    case int8: return 1;
    case int16:
    case float16:
    case bfloat16: return 2;
    case int32:
    case float32: return 4;
    case int64:
    case float64: return 8;
  }
  return 0;
}

[[nodiscard]] constexpr bool is_floating_point(DType dtype) {
  return dtype >= float16 && dtype <= float64;
}

/// The smallest dtype that holds both, by PyTorch's rules.
[[nodiscard]] WEFT_API DType promote_types(DType a, DType b);

/// Its name, such as "float32".
[[nodiscard]] WEFT_API std::string to_string(DType dtype);
WEFT_API std::ostream& operator<<(std::ostream& out, DType dtype);

namespace detail {

template <class T>
concept Integer = std::is_integral_v<T> && !std::is_same_v<T, bool>;

template <class T>
concept Number =
    std::is_arithmetic_v<T> || std::is_same_v<T, Float16> || std::is_same_v<T, BFloat16>;

template <class T>
consteval DType find_dtype() {
  if constexpr (std::is_same_v<T, bool>) {
    return bool_;
  } else if constexpr (std::is_same_v<T, uint8_t>) {
    return uint8;
  } else if constexpr (std::is_same_v<T, Float16>) {
    return float16;
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    return bfloat16;
  } else if constexpr (std::is_same_v<T, float>) {
    return float32;
  } else if constexpr (std::is_same_v<T, double>) {
    return float64;
  } else {
    // Whether these two have a sign depends on the platform.
    constexpr bool is_text = std::is_same_v<T, char> || std::is_same_v<T, wchar_t>;
    static_assert(std::is_integral_v<T> && std::is_signed_v<T> && sizeof(T) <= 8 && !is_text,
                  "Weft has no dtype for this C++ type. Use bool, uint8_t, a signed integer, "
                  "Float16, BFloat16, float or double.");
    if constexpr (sizeof(T) <= 2) return sizeof(T) == 1 ? int8 : int16;
    return sizeof(T) == 4 ? int32 : int64;
  }
}

}  // namespace detail

/// The dtype whose elements are `T`.
template <class T>
inline constexpr DType dtype_of = detail::find_dtype<std::remove_cv_t<T>>();

}  // namespace weft
