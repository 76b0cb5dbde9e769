#pragma once

#include <algorithm>
#include <cstdint>

#include "core/function_ref.h"

namespace weft {

using RangeBody = FunctionRef<void(int64_t begin, int64_t end)>;

void run_on_threads(int64_t count, int64_t grain, RangeBody body);

/// Calls `body(begin, end)` on ranges that cover [0, count), each at least `grain` long.
///
/// Where the ranges split depends on the thread count, so an item's result must not. A sum is
/// therefore cut into items by shape alone, and their results are combined in order.
/// A call from inside `body` runs serially. Of several exceptions, the earliest range's is thrown.
template <class Body>
void parallel_for(int64_t count, int64_t grain, const Body& body) {
  if (count >= 2 * grain) {
    run_on_threads(count, grain, body);
  } else if (count > 0) {
    body(0, count);
  }
}

/// The grain for items that take about `cycles` each. Handing work to a waiting thread and
/// hearing back takes a few thousand cycles, so a range should be worth several times that.
[[nodiscard]] constexpr int64_t grain_for(int64_t cycles) {
  return std::max<int64_t>(1, 16384 / std::max<int64_t>(cycles, 1));
}

}  // namespace weft
