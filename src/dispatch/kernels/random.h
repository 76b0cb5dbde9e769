#pragma once

#include <cstdint>

#include "core/philox.h"

namespace weft::kernel {

/// -> y, contiguous. Element `i` is made from word `i` of the stream, or for float64 from words
/// `2i` and `2i + 1`.
struct Uniform {
  RandomStream stream;
  double low;
  double high;
};

/// -> y, contiguous. Each pair of elements is the Box-Muller transform of a pair of uniform draws.
struct Normal {
  RandomStream stream;
  double mean;
  double stddev;
};

/// -> y, contiguous int64 in [low, high). Element `i` is made from words `2i` and `2i + 1`.
struct RandomIntegers {
  RandomStream stream;
  int64_t low;
  int64_t high;
};

/// -> y, a contiguous int64 vector that holds each of its own indices once.
struct Permutation {
  RandomStream stream;
};

/// weights [..., N], draws [..., S] -> y [..., S], contiguous int64. For each draw in [0, 1), the
/// first index at which the running sum of its row of weights exceeds that share of their total.
/// Both inputs are float64, and each row of weights has a positive, finite sum.
struct Categorical {};

}  // namespace weft::kernel

#define WEFT_RANDOM_KERNELS(X) X(Uniform) X(Normal) X(RandomIntegers) X(Permutation) X(Categorical)
