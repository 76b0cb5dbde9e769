#pragma once

#include <cstdint>
#include <type_traits>

#include "weft/core/dtype.h"

namespace weft {

/// Kinds of dtype, in the order that promotion climbs.
enum class Category : uint8_t { boolean, integer, floating };

[[nodiscard]] constexpr Category category(DType dtype) {
  if (dtype == bool_) return Category::boolean;
  return is_floating_point(dtype) ? Category::floating : Category::integer;
}

[[nodiscard]] constexpr bool is_integer(DType dtype) {
  return category(dtype) == Category::integer;
}
[[nodiscard]] constexpr bool is_half(DType dtype) { return dtype == float16 || dtype == bfloat16; }

/// The bits of precision of a floating-point dtype, the hidden one included.
[[nodiscard]] constexpr int significand_bits(DType dtype) {
  if (is_half(dtype)) return dtype == float16 ? 11 : 8;
  return dtype == float32 ? 24 : 53;
}

/// The dtype of a C++ number of this kind: float32, int64 or bool.
[[nodiscard]] constexpr DType default_dtype(Category kind) {
  if (kind == Category::boolean) return bool_;
  return kind == Category::floating ? float32 : int64;
}

/// The dtype that kernels compute in: int32, int64, float32 or float64.
[[nodiscard]] constexpr DType compute_dtype(DType dtype) {
  if (is_half(dtype)) return float32;
  return dtype < int32 ? int32 : dtype;
}

/// Calls `visitor.operator()<T>()` with the element type of a `compute_dtype`.
template <class Visitor>
decltype(auto) visit_compute_dtype(DType dtype, const Visitor& visitor) {
  switch (compute_dtype(dtype)) {
    case int32: return visitor.template operator()<int32_t>();
    case int64: return visitor.template operator()<int64_t>();
    case float64: return visitor.template operator()<double>();
    default: return visitor.template operator()<float>();
  }
}

/// The same for floating-point dtypes alone.
template <class Visitor>
decltype(auto) visit_float_dtype(DType dtype, const Visitor& visitor) {
  if (dtype == float64) return visitor.template operator()<double>();
  return visitor.template operator()<float>();
}

/// The same with the element type itself, for all ten dtypes.
template <class Visitor>
decltype(auto) visit_dtype(DType dtype, const Visitor& visitor) {
  switch (dtype) {
    case bool_: return visitor.template operator()<bool>();
    case uint8: return visitor.template operator()<uint8_t>();
    case int8: return visitor.template operator()<int8_t>();
    case int16: return visitor.template operator()<int16_t>();
    case float16: return visitor.template operator()<Float16>();
    case bfloat16: return visitor.template operator()<BFloat16>();
    default: return visit_compute_dtype(dtype, visitor);
  }
}

/// The same with an unsigned integer of the dtype's size, for code that only moves elements.
template <class Visitor>
decltype(auto) visit_element_size(DType dtype, const Visitor& visitor) {
  switch (element_size(dtype)) {
    case 1: return visitor.template operator()<uint8_t>();
    case 2: return visitor.template operator()<uint16_t>();
    case 4: return visitor.template operator()<uint32_t>();
    default: return visitor.template operator()<uint64_t>();
  }
}

}  // namespace weft
