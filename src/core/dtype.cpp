#include "core/dtype.h"

#include <algorithm>
#include <array>
#include <ostream>

#include "core/convert.h"

namespace weft {

DType promote_types(DType a, DType b) {
  // The enumerators ascend by width, but for two pairs in which neither holds the other.
  const auto [narrow, wide] = std::minmax(a, b);
  if (narrow == uint8 && wide == int8) return int16;
  if (narrow == float16 && wide == bfloat16) return float32;
  return wide;
}

std::string to_string(DType dtype) {
  static constexpr std::array names = {"bool",  "uint8",   "int8",     "int16",   "int32",
                                       "int64", "float16", "bfloat16", "float32", "float64"};
  return names.at(static_cast<size_t>(dtype));
}

std::ostream& operator<<(std::ostream& out, DType dtype) { return out << to_string(dtype); }

Float16::Float16(float value) : bits(float16_bits(value)) {}
Float16::operator float() const { return float16_value(bits); }

BFloat16::BFloat16(float value) : bits(bfloat16_bits(value)) {}
BFloat16::operator float() const { return bfloat16_value(bits); }

}  // namespace weft
