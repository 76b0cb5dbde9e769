#pragma once

#include <cstdint>

#include "dispatch/kernels.h"

namespace weft::cpu {

/// A matrix with contiguous rows, in a compute dtype, and the places for what it reduces to.
struct Slab {
  const void* data;
  int64_t rows;
  int64_t columns;
  int64_t row_step;
  void* values;
  /// For the arg reductions: where in its row or column each value was first found.
  int64_t* positions;
  /// Whether it is likely to come from main memory.
  bool is_far = false;
};

/// A far slab is reduced across this many rows at once, which keeps more cache misses in flight.
inline constexpr int64_t far_streams = 8;

enum class Direction : uint8_t {
  across,  ///< One result per row.
  down,    ///< One result per column. There are at most `block_capacity` columns.
};

using SlabReducer = void (*)(const Slab& slab);

/// A mean gets the sum's.
[[nodiscard]] SlabReducer slab_reducer(kernel::Reduction reduction, DType compute,
                                       Direction direction);

}  // namespace weft::cpu
