#include "nn/reordering.h"

#include <algorithm>

#include "core/thread_state.h"
#include "nn/rehearsal.h"
#include "weft/nn/activation.h"
#include "weft/nn/convolution.h"
#include "weft/nn/linear.h"
#include "weft/nn/normalization.h"
#include "weft/nn/pooling.h"
#include "weft/nn/stateless.h"

namespace weft::nn {
namespace {

/// Whether only Weft's own layers will ever see the input of `rest`.
bool keeps_input_private(Layers rest) {
  const auto reader = std::ranges::find_if_not(
      rest, [](const auto& layer) { return is_one_of<Flatten, Dropout, Identity>(*layer); });
  return reader != rest.end() && is_one_of<Conv2d, Linear>(**reader);
}

}  // namespace

bool Reordering::pools_first(Layers layers, size_t i, const Tensor& x) {
  if (i == 0 || i + 1 == layers.size() || !is_one_of<ReLU>(*layers[i]) ||
      !is_one_of<MaxPool2d>(*layers[i + 1]) || !is_one_of<Conv2d, BatchNorm2d>(*layers[i - 1])) {
    return false;
  }
  // A dilated window may hold only padding, and ReLU would turn its minus infinity to 0.
  if (static_cast<const MaxPool2d&>(*layers[i + 1]).options_.dilation != Size2d(1)) return false;
  // A summary lists the layers as they were given.
  if (dynamic_cast<Rehearsal*>(thread_state.observer) != nullptr) return false;
  // The reverse saves both `x` and the result for the gradient, so nobody may write to those.
  return !x.requires_grad() || keeps_input_private(layers.subspan(i + 2));
}

}  // namespace weft::nn
