#pragma once

#include <string_view>

#include "core/layout.h"
#include "dispatch/record.h"

namespace weft {

/// Copies its input into a new layout, broadcasting and converting it.
struct Copy {
  std::string_view name;
  Layout layout;

  [[nodiscard]] Layout infer(Inputs in) const;
  [[nodiscard]] static kernel::Copy kernel(Inputs /*in*/) { return {}; }
  static void derive(Backward& b) { b.give(0, std::move(b.gradient())); }
};

/// A row-major copy. Unlike the one from `contiguous`, it may be written to through a temporary.
[[nodiscard]] Tensor contiguous_copy(const Tensor& x);

}  // namespace weft
