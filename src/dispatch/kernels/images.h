#pragma once

#include <cstdint>
#include <optional>

#include "weft/core/shape.h"

namespace weft::kernel {

/// How a kernel slides over an image.
struct Window {
  Size2d size;
  Size2d stride;
  Size2d padding;
  Size2d dilation;
};

/// x [N, C, H, W], weight [K, C / groups, R, S], [bias [K]] -> y
struct Conv2d {
  Window window;
  int64_t groups;
};

/// the gradient of y, weight -> the gradient of x
struct Conv2dInputGradient : Conv2d {};

/// the gradient of y, x -> the gradient of weight
struct Conv2dWeightGradient : Conv2d {};

/// x [N, C, H, W], [values] -> for each window, what `values` (or else x) has where x is largest.
/// As in PyTorch, the first of equal values wins, and the last NaN.
struct MaxPool2d {
  /// Without one, it is adaptive: of `n` windows over `size` entries, window `i` reaches from
  /// `i * size / n`, rounded down, to `(i + 1) * size / n`, rounded up.
  std::optional<Window> window;
};

/// x, the gradient of y -> the gradient of x
struct MaxPool2dGradient : MaxPool2d {};

/// x [N, C, H, W], the rows' three tables, the columns' -> y, contiguous or channels-last. Along
/// each side in turn, an entry of y is a weighted sum of those of x.
struct Blend {};

/// Entry `i` sums the terms from `starts[i]` up to `starts[i + 1]`, which may be none. Sources rise
/// within an entry, and neither its first nor its last is less than that of an earlier entry.
template <class T>
struct BlendTables {
  const int64_t* starts;
  const int64_t* sources;
  const T* weights;

  /// From three of a kernel's inputs.
  template <class Views>
  [[nodiscard]] static BlendTables of(const Views& in, int first) {
    return {in[first].template as<int64_t>(), in[first + 1].template as<int64_t>(),
            in[first + 2].template as<T>()};
  }
};

}  // namespace weft::kernel

#define WEFT_IMAGES_KERNELS(X) \
  X(Conv2d)                    \
  X(Conv2dInputGradient) X(Conv2dWeightGradient) X(MaxPool2d) X(MaxPool2dGradient) X(Blend)
