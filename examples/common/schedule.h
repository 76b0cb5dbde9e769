#pragma once

#include <weft/weft.h>

#include <algorithm>
#include <cstdint>

namespace examples {

/// The rate climbs for the first tenth of `steps`, and falls to zero over the rest.
[[nodiscard]] inline weft::optim::LambdaLR rise_and_fall(weft::optim::Optimizer& optimizer,
                                                         int64_t steps) {
  return {optimizer, [total = static_cast<double>(steps)](int64_t step) {
            const auto done = static_cast<double>(step);
            return std::clamp(std::min((done + 1) / 0.1, (total - done) / 0.9) / total, 0.0, 1.0);
          }};
}

}  // namespace examples
