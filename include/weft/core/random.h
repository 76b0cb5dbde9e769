#pragma once

#include <cstdint>

#include "weft/core/export.h"

namespace weft {

class Tensor;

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

  /// An independent generator for step or layer `n`. It depends on the seed and `n` alone, and not
  /// on the draws made so far.
  [[nodiscard]] Generator fold_in(uint64_t n) const;

  /// The seed and the count of draws, as an int64 [2] CPU tensor that `save` takes.
  [[nodiscard]] Tensor get_state() const;
  /// Goes back, or on, to where `get_state` was called.
  void set_state(const Tensor& state);

 private:
  friend struct detail::GeneratorAccess;

  uint64_t seed_;
  uint64_t draws_ = 0;
};

/// The generator that ops use when given none. Its seed is 0 until `manual_seed`.
[[nodiscard]] WEFT_API Generator& default_generator();

/// Restarts the default generator.
WEFT_API void manual_seed(uint64_t seed);

}  // namespace weft
