#pragma once

#include <cstddef>

#include "nn/layers.h"

namespace weft::nn {

/// ReLU and then max pooling gives what the reverse does, gradients too, and the reverse rectifies
/// far fewer values.
struct Reordering {
  /// Whether `layers[i]`, which is about to get `x`, is a ReLU that may wait for the next layer.
  [[nodiscard]] static bool pools_first(Layers layers, size_t i, const Tensor& x);
};

}  // namespace weft::nn
