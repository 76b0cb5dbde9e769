#pragma once

#include <bit>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "weft/core/half.h"
#include "weft/core/scalar.h"

// Casts between element types. They have no branches, so loops over them vectorise, and no
// undefined cases, so every device and instruction set agrees.
namespace weft {

[[nodiscard]] constexpr float bfloat16_value(uint16_t bits) {
  return std::bit_cast<float>(uint32_t{bits} << 16);
}

[[nodiscard]] constexpr uint16_t bfloat16_bits(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  const uint32_t rounded = (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16;
  const bool is_nan = (bits & 0x7FFF'FFFF) > 0x7F80'0000;
  return static_cast<uint16_t>(is_nan ? 0x7FC0 : rounded);
}

/// How much larger float32's exponent bias is than float16's, in float32's exponent field.
inline constexpr uint32_t float16_rebias = (127 - 15) << 23;

[[nodiscard]] constexpr float float16_value(uint16_t bits) {
  const uint32_t sign = (bits & 0x8000U) << 16;
  const uint32_t magnitude = bits & 0x7FFFU;
  const uint32_t normal = (magnitude << 13) + float16_rebias;
  const uint32_t large = magnitude >= 0x7C00 ? normal + float16_rebias : normal;
  const auto subnormal =
      std::bit_cast<uint32_t>(static_cast<float>(static_cast<int32_t>(magnitude)) * 0x1p-24F);
  return std::bit_cast<float>(sign | (magnitude < 0x0400 ? subnormal : large));
}

[[nodiscard]] constexpr uint16_t float16_bits(float value) {
  const uint32_t sign = (std::bit_cast<uint32_t>(value) >> 16) & 0x8000;
  const uint32_t magnitude = std::bit_cast<uint32_t>(value) & 0x7FFF'FFFF;
  // Floats next to 0.5 are 2^-24 apart, as float16's subnormals are, so this addition rounds them.
  const uint32_t subnormal = std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) -
                             std::bit_cast<uint32_t>(0.5F);
  const uint32_t normal = (magnitude - float16_rebias + 0x0FFF + ((magnitude >> 13) & 1)) >> 13;
  const uint32_t finite = magnitude < std::bit_cast<uint32_t>(0x1p-14F) ? subnormal : normal;
  const uint32_t overflow = magnitude > 0x7F80'0000 ? 0x7E00 : 0x7C00;
  const bool fits = magnitude < std::bit_cast<uint32_t>(0x1p16F);
  return static_cast<uint16_t>(sign | (fits ? finite : overflow));
}

/// `value` as a `To`. Integers wrap. Reals truncate through int32 or int64, whose lowest value
/// stands for NaN and anything out of range, as on x86.
template <class To, class From>
[[nodiscard]] constexpr To convert(From value) {
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else if constexpr (std::is_same_v<From, Scalar>) {
    return value.dtype() == float64 ? convert<To>(value.template to<double>())
                                    : convert<To>(value.template to<int64_t>());
  } else if constexpr (std::is_same_v<From, Float16>) {
    return convert<To>(float16_value(value.bits));
  } else if constexpr (std::is_same_v<From, BFloat16>) {
    return convert<To>(bfloat16_value(value.bits));
  } else if constexpr (std::is_same_v<To, Float16>) {
    return std::bit_cast<To>(float16_bits(convert<float>(value)));
  } else if constexpr (std::is_same_v<To, BFloat16>) {
    return std::bit_cast<To>(bfloat16_bits(convert<float>(value)));
  } else if constexpr (std::is_same_v<To, bool>) {
    return value != 0;
  } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    using Wide = std::conditional_t<sizeof(To) == 8, int64_t, int32_t>;
    constexpr auto lowest = static_cast<From>(std::numeric_limits<Wide>::min());
    return static_cast<To>(static_cast<Wide>(value > lowest && value < -lowest ? value : lowest));
  } else {
    return static_cast<To>(value);
  }
}

}  // namespace weft
