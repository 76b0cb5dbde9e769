#pragma once

#include <cstdint>

#include "weft/core/export.h"

namespace weft {

namespace detail {
struct GeneratorAccess;
}

/// A source of random tensors, passed to an op as `{.generator = &generator}`.
///
/// Each draw takes the next Philox4x32-10 stream of the seed, and an element's value depends only
/// on its logical index in it: not on strides, threads or the device. A copy repeats the draws that
/// the original would make. Threads may draw from one generator at the same time.
class WEFT_API Generator {
 public:
  constexpr explicit Generator(uint64_t seed) : seed_(seed) {}

  [[nodiscard]] constexpr uint64_t initial_seed() const { return seed_; }

 private:
  friend struct detail::GeneratorAccess;

  uint64_t seed_;
  uint64_t draws_ = 0;
};

/// Restarts the generator that ops use when given none. Until then its seed is 0.
WEFT_API void manual_seed(uint64_t seed);

}  // namespace weft
