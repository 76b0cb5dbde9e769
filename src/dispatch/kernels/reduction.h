#pragma once

#include <cstdint>

namespace weft::kernel {

enum class Reduction : uint8_t { sum, mean, max, min, argmax, argmin };

/// x -> y. Bit `d` of `dims` reduces dimension `d`, which `y` has with size 1, or lacks. `y` is
/// contiguous. The arg reductions take one dimension.
struct Reduce {
  Reduction reduction;
  uint32_t dims;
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

#define WEFT_REDUCTION_KERNELS(X) X(Reduce) X(Softmax) X(SoftmaxBackward)
