#pragma once

#include <cstdint>

#include "core/replica.h"
#include "weft/data/loader.h"

namespace weft::data {

/// A loader with nothing random in it leaves the default generator alone, so that building one
/// does not change the rest of a run.
[[nodiscard]] inline uint64_t choose_seed(const LoaderOptions& options) {
  if (options.seed) return *options.seed;
  return options.shuffle || !options.transforms.empty() ? draw_shared_seed() : 0;
}

}  // namespace weft::data
