#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include <weft/weft.h>

#include "reference.h"

namespace bench {

/// A network, and the same function in plain loops.
struct Model {
  using Arrays = std::vector<reference::Array>;

  /// What `net` should make of `x`, with the weights that it has now.
  [[nodiscard]] reference::Formula expected(const weft::Tensor& x) const;

  std::shared_ptr<weft::nn::Layer> net;
  reference::Formula (*plain)(reference::Array x, const Arrays& parameters);
};

Model lenet5();

/// Linear layers from each width to the next, with a ReLU between them.
Model mlp(const std::vector<int64_t>& widths);

}  // namespace bench
