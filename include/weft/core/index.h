#pragma once

#include <cstdint>
#include <optional>

namespace weft {

/// Python's `start:stop:step`. `Slice()` is everything, `Slice(2)` is `2:` and `Slice({}, -1)` is
/// `:-1`. Negative bounds count from the end, and bounds past the ends are clipped.
struct Slice {
  constexpr explicit Slice(std::optional<int64_t> first = {}, std::optional<int64_t> end = {},
                           int64_t every = 1)
      : start(first), stop(end), step(every) {}

  std::optional<int64_t> start;
  std::optional<int64_t> stop;
  int64_t step;
};

/// In an index, a new dimension of size 1: Python's `None`.
inline constexpr struct NewAxis {
} newaxis;

/// In an index, as many whole dimensions as the other entries leave: Python's `...`.
inline constexpr struct Ellipsis {
} ellipsis;

}  // namespace weft
