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
  /// Turns products into probabilities, given their log-sum-exp `total`, and turns the gradients
  /// of those into the products' own. `expected` is their mean under the probabilities.
  void (*differentiate)(T* products, T* gradients, const T* mask, int64_t count, T scale, T total,
                        T expected);
  /// Turns ones and zeros into zeros and minus infinities.
  void (*exclude_zeros)(T* mask, int64_t count);
  void (*multiply)(T* row, int64_t count, T factor);
  T (*dot)(const T* a, const T* b, int64_t count);

  [[nodiscard]] static ScoreRows active();
};

}  // namespace weft::cpu
