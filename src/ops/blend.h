#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "core/function_ref.h"
#include "weft/core/tensor.h"

namespace weft {

/// How one dimension's `size` entries become `new_size` weighted sums of them.
struct Blending {
  using Tap = FunctionRef<void(int64_t source, double weight)>;

  int64_t size;
  int64_t new_size;
  /// Calls `tap` for each term of entry `i`, in the order of their sources. No entry's terms start
  /// or end before those of the one before. The gradient calls it later, so it owns what it uses.
  std::function<void(int64_t i, Tap tap)> terms;

  [[nodiscard]] static Blending unchanged(int64_t size) {
    return {size, size, [](int64_t i, Tap tap) { tap(i, 1); }};
  }
};

/// Floating-point `images` [N, C, H, W], blended along both sides. Channels-last stays so.
[[nodiscard]] Tensor blended(std::string_view op, Tensor images, Blending rows, Blending columns);

}  // namespace weft
