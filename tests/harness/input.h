#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "weft/core/tensor.h"

// Test inputs come from a hash, not from Weft's generators. fixtures/remake.py makes the same ones.
namespace weft::test {

/// SplitMix64's mixing function, of position `index` in sequence `seed`.
[[nodiscard]] constexpr uint64_t hashed(uint64_t seed, uint64_t index) {
  uint64_t bits = ((seed << 32) + index + 1) * 0x9E37'79B9'7F4A'7C15;
  bits = (bits ^ (bits >> 30)) * 0xBF58'476D'1CE4'E5B9;
  bits = (bits ^ (bits >> 27)) * 0x94D0'49BB'1331'11EB;
  return bits ^ (bits >> 31);
}

/// The upper 53 of `bits`, as a number in [0, 1).
[[nodiscard]] constexpr double fraction(uint64_t bits) {
  return static_cast<double>(bits >> 11) * 0x1p-53;
}

/// The recipe for a tensor.
struct Input {
  Shape shape;
  DType dtype = float32;
  double low = -2;
  double high = 2;
  bool whole = false;  ///< Rounds down, which makes ties.
  /// One element in `special_period`, on average, is one of these instead.
  std::vector<double> specials{};
  uint64_t special_period = 8;

  [[nodiscard]] int64_t numel() const;
  /// A contiguous tensor on the CPU.
  [[nodiscard]] Tensor make(uint64_t seed) const;
};

/// Reads inputs such as "[2,3] [3]:i64:0..5". Each is a shape and then any of:
///
///   :i64          a dtype of its own: bool, u8, i8, i16, i32, i64, f16, bf16, f32 or f64
///   :0.5..3       a range, without its upper end; by default -2..2, or -9..10 for integers
///   :whole        whole numbers only
///   :with=nan,-0  these values here and there
///   :special      the dtype's awkward values, in half of the elements
[[nodiscard]] std::vector<Input> parse_inputs(std::string_view text, DType dtype);

/// One tensor in that notation, for tests outside the harness.
[[nodiscard]] Tensor example(std::string_view text, uint64_t seed = 0);

/// "f32"
[[nodiscard]] std::string short_name(DType dtype);

/// The parts between separators, without the spaces around them.
[[nodiscard]] std::vector<std::string> split(std::string_view text, char separator);

}  // namespace weft::test
