#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include <weft/weft.h>

#include "reference.h"

namespace bench {

/// A network, and a way to know its result that rests on plain loops.
struct Model {
  using Expected = std::function<reference::Formula(const weft::nn::Layer&, const weft::Tensor& x)>;

  /// What `net` should make of `x`, with the weights that it has now.
  [[nodiscard]] reference::Formula expected(const weft::Tensor& x) const { return plain(*net, x); }

  std::shared_ptr<weft::nn::Layer> net;
  Expected plain;
};

Model lenet5();

/// Linear layers from each width to the next, with a ReLU between them.
Model mlp(const std::vector<int64_t>& widths);

Model resnet18();

/// From tokens [N, T] to logits [N * T, 4096].
Model gpt();

}  // namespace bench
