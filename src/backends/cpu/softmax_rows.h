#pragma once

#include <cstdint>

namespace weft::cpu {

/// The log of the sum of a row's exponentials is `largest + log_sum`. The parts are kept apart,
/// since adding them would round `log_sum` away when `largest` is large.
template <class T>
struct LogSumExp {
  T largest;
  T log_sum;
};

/// The leaf loops under softmax and cross-entropy, each over one contiguous row of `count`.
template <class T>
struct SoftmaxRows {
  LogSumExp<T> (*log_sum_exp)(const T* x, int64_t count);
  /// `y = scale * softmax(x)`
  void (*softmax)(const T* x, T* y, int64_t count, T scale);
  void (*log_softmax)(const T* x, T* y, int64_t count);
  /// The gradient `dx`, from a result `y` and its gradient `g`.
  void (*softmax_backward)(const T* g, const T* y, T* dx, int64_t count);
  void (*log_softmax_backward)(const T* g, const T* y, T* dx, int64_t count);

  [[nodiscard]] static SoftmaxRows active();
};

}  // namespace weft::cpu
