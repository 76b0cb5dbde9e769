#pragma once

#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>

#include "weft/core/tensor.h"

namespace weft {

/// The names and defaults are those of `torch.set_printoptions`.
struct PrintOptions {
  detail::ByName _{};
  int precision = 4;
  int64_t threshold = 1000;  ///< A tensor of more elements has the middle of each dimension cut.
  int64_t edgeitems = 3;     ///< The entries left at each end of a cut.
  int64_t linewidth = 80;
  std::optional<bool> sci_mode{};  ///< By default, whichever shows the smallest value.
};

/// The values in nested brackets, as NumPy prints them.
[[nodiscard]] WEFT_API std::string to_string(const Tensor& tensor,
                                             const PrintOptions& options = {});
WEFT_API std::ostream& operator<<(std::ostream& out, const Tensor& tensor);

/// Everything but the values: id, shape, strides, dtype, device, offset, alignment and base.
[[nodiscard]] WEFT_API std::string debug_string(const Tensor& tensor);

/// Refused, since `to_string(7)` would read 7 as a shape and give "[7]".
template <detail::Integer T>
void to_string(T) = delete;  // Write std::to_string.

}  // namespace weft
