#pragma once

#include <cstdint>
#include <optional>

#include "weft/core/dtype.h"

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

namespace detail {

/// One entry of `x[{i, Slice(0, 3)}]`: a position, which drops its dimension, or a slice.
struct Index {
  template <Integer T>
  constexpr Index(T at) : position(static_cast<int64_t>(at)) {}
  constexpr Index(Slice range) : slice(range) {}

  std::optional<int64_t> position;
  Slice slice;
};

}  // namespace detail
}  // namespace weft
