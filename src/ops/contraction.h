#pragma once

#include <string_view>
#include <vector>

#include "weft/core/tensor.h"

namespace weft {

/// A name for each dimension of a tensor, from 0 to 63.
using Labels = Shape;

struct Labelled {
  Tensor tensor;
  Labels labels;
};

/// Multiplies `factors` along the dimensions that share a label, and sums over the labels that
/// `result` lacks. No factor repeats a label, and the sizes under each label broadcast.
[[nodiscard]] Tensor contract(std::string_view op, std::vector<Labelled> factors,
                              const Labels& result);

}  // namespace weft
