#pragma once

#include <cstdint>

namespace weft::kernel {

enum class Reduction : uint8_t {
  sum,
  mean,
  prod,
  max,
  min,
  argmax,
  argmin,
  // These take floating-point values alone.
  nansum,
  sum_of_squares,
};

/// x -> y. Bit `d` of `dims` reduces dimension `d`, which `y` has with size 1, or lacks. `y` is
/// contiguous, and its dtype decides the arithmetic. The arg reductions take one dimension.
struct Reduce {
  Reduction reduction;
  uint32_t dims;
};

enum class Recurrence : uint8_t {
  sum,      ///< y[i] = y[i - 1] + x[i]
  product,  ///< y[i] = y[i - 1] * x[i]
  linear,   ///< y[i] = y[i - 1] * links[i] + x[i], from y[0] = x[0]
};

/// x, [links] -> y, dense, along `dim`. In `reverse` it starts from the far end, and `links[i]`
/// still joins elements `i - 1` and `i`. The tensors have one shape, which is not 0-d.
struct Scan {
  Recurrence recurrence;
  int dim;
  bool reverse;
};

/// x -> indices (int64), contiguous: the first entries along `dim`, as many as `indices` has room
/// for, of a stable sort in which NaN is the largest value. `x` is not 0-d.
struct Sort {
  int dim;
  bool descending;
};

/// x -> y
struct Softmax {
  int dim;
  bool log;
};

/// gradient, y -> the gradient of x, where y is the result of `Softmax`.
struct SoftmaxBackward {
  int dim;
  bool log;
};

}  // namespace weft::kernel

#define WEFT_REDUCTION_KERNELS(X) X(Reduce) X(Scan) X(Sort) X(Softmax) X(SoftmaxBackward)
