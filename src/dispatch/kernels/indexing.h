#pragma once

#include <cstdint>
#include <string_view>

#include "weft/core/shape.h"

namespace weft::kernel {

/// Which element of `x` each position of a grid stands for. Along each dimension of `x`, its
/// coordinate is either one of the position's own or comes from an int64 index that broadcasts to
/// the grid. An index out of range is an `IndexError`, thrown before anything is written.
struct Addressing {
  static constexpr int64_t indexed = -1;

  std::string_view op;  ///< For that error.
  /// For each dimension of `x`: the grid's dimension that it follows, or `indexed` to take the next
  /// of the indices.
  Dims follows;
  bool wraps = false;  ///< Whether a negative index counts from the end.
};

/// x, indices... -> y, which is the grid.
struct Gather {
  Addressing addressing;
};

/// How a scattered value meets the one that is there. NaN wins both `max` and `min`.
enum class Combine : uint8_t { replace, add, multiply, max, min };

/// x, source, indices... -> y. `y` starts as `x`, which broadcasts, and may be `x` itself. `source`
/// is the grid, and may be empty. Its values reach each element of `y` in row-major order.
struct Scatter {
  Addressing addressing;
  Combine combine;
};

/// x (bool) -> y (int64, contiguous), with one row of coordinates for each true element.
struct Nonzero {};

/// labels (int64) -> y, contiguous. A label out of range is an `IndexError`.
struct OneHot {};

/// pieces... -> y. Converts them. Some may be empty.
struct Cat {
  int dim;
};

/// x -> y.
struct Flip {
  uint32_t dims;  ///< Bit `d` reverses dimension `d`.
};

}  // namespace weft::kernel

#define WEFT_INDEXING_KERNELS(X) X(Gather) X(Scatter) X(Nonzero) X(OneHot) X(Cat) X(Flip)
