#pragma once

#include <cstdint>
#include <vector>

#include "data/inherited_modes.h"
#include "weft/data/loader.h"

namespace weft::data {

/// What a loader was built from.
struct Recipe {
  detail::SharedDataset dataset;
  int64_t batch_size;
  LoaderOptions options;

  /// The examples that all the ranks together take in a step.
  [[nodiscard]] int64_t step_size() const { return batch_size * options.world_size; }
  /// The steps that `examples` make.
  [[nodiscard]] int64_t steps_in(int64_t examples) const;
};

/// How far a loader has come.
struct Position {
  uint64_t seed = 0;
  int64_t epoch = 0;
  /// How many of the epoch's examples have been given out, to all the ranks together.
  int64_t given = 0;

  [[nodiscard]] Position next_epoch() const { return {.seed = seed, .epoch = epoch + 1}; }
};

/// The batches of an epoch from `start` on. Each depends on its step alone, so any thread may make
/// it at any time.
class Epoch {
 public:
  Epoch(const Recipe& recipe, Position start, int64_t examples);

  [[nodiscard]] int64_t steps() const { return recipe_->steps_in(order_.numel() - start_.given); }
  /// `Position::given` when `step` is next.
  [[nodiscard]] int64_t given_before(int64_t step) const;
  /// This rank's batch, transformed.
  [[nodiscard]] std::vector<Tensor> batch(int64_t step) const;

 private:
  const Recipe* recipe_;
  Position start_;
  Tensor order_;
  InheritedModes modes_;
};

}  // namespace weft::data
