#pragma once

#include <cstdint>

namespace weft::cpu {

/// A row's weights are `exp(score - largest)`, and add up to `sum`.
template <class T>
struct Weighing {
  T largest;
  T sum;
};

/// The leaf loops under attention, each over one contiguous row of `count`. A score is `scale`
/// times a product, plus the mask's value if `mask` is not null.
template <class T>
struct ScoreRows {
  /// Turns products into weights. If every key is masked, they and their sum are 0.
  Weighing<T> (*weigh)(T* products, const T* mask, int64_t count, T scale);
  /// Turns weights that add up to `sum` into probabilities, and the gradients of those into the
  /// products' own.
  void (*differentiate)(T* weights, T* gradients, int64_t count, T sum, T scale);
  /// Turns ones and zeros into zeros and minus infinities.
  void (*exclude_zeros)(T* mask, int64_t count);
  void (*multiply)(T* row, int64_t count, T factor);
  /// Multiplies by 0 where the draw is below `share`, and by `factor` elsewhere.
  void (*drop)(T* row, const float* draws, int64_t count, float share, T factor);

  [[nodiscard]] static ScoreRows active();
};

}  // namespace weft::cpu
