#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "weft/core/tensor.h"

namespace weft::test {

/// A way to lay a tensor out in memory. Gaps hold NaN, or 77, so a kernel that reads one shows it.
enum class Arrangement : uint8_t {
  contiguous,
  misaligned,      ///< Contiguous, one element into its storage and with more after it.
  transposed,      ///< The last two dimensions are swapped.
  reversed,        ///< Column-major.
  channels_last,   ///< The third dimension from the end is the fastest.
  padded,          ///< Rows are contiguous, with gaps between them.
  stepped,         ///< An offset in every dimension, and a step of 2 in the first and the last.
  expanded_outer,  ///< The first dimension repeats its first slice, with stride 0.
  expanded_inner,  ///< The last one does.
};

inline constexpr std::array<std::string_view, 9> arrangement_names = {
    "contiguous", "misaligned", "transposed",     "reversed",      "channels_last",
    "padded",     "stepped",    "expanded_outer", "expanded_inner"};

[[nodiscard]] constexpr bool is_expanded(Arrangement arrangement) {
  return arrangement >= Arrangement::expanded_outer;
}

/// Room for the elements of `model`. Contiguous in place of expanded, which cannot be written to.
[[nodiscard]] Tensor blank_like(const Tensor& model, Arrangement arrangement);

/// A copy of `values` that shares nothing with it.
[[nodiscard]] Tensor arranged(const Tensor& values, Arrangement arrangement);

}  // namespace weft::test
