#include "nn/pieces.h"

#include <algorithm>

#include "core/arithmetic.h"
#include "core/parallel.h"
#include "core/tensor_impl.h"
#include "core/thread_state.h"
#include "dispatch/apply.h"
#include "weft/core/error.h"
#include "weft/core/grad_mode.h"
#include "weft/nn/activation.h"
#include "weft/nn/convolution.h"
#include "weft/nn/linear.h"
#include "weft/nn/normalization.h"
#include "weft/nn/pooling.h"
#include "weft/nn/stateless.h"

namespace weft::nn {
namespace {

/// A layer's input and output fit in a server's L2 together. Where L2 is smaller, to plan each op
/// half as often still gains more than is lost to L3.
constexpr int64_t piece_bytes = int64_t{512} << 10;
/// Every piece reads each weight again.
constexpr int64_t most_weight_bytes = int64_t{256} << 10;
/// Enough for as many threads.
constexpr int64_t least_pieces = 64;
/// A smaller piece would not pay for planning each op again.
constexpr int64_t least_piece_bytes = int64_t{64} << 10;
/// Fewer would not pay for reading a `Linear`'s weight again.
constexpr int64_t least_rows = 64;

int64_t bytes_of(const Shape& shape, DType dtype, int first_dim = 0) {
  auto bytes = static_cast<int64_t>(element_size(dtype));
  for (int d = first_dim; d < shape.size(); ++d) bytes *= shape[d];
  return bytes;
}

bool every_piece_can_read(const Tensor& weight) {
  return weight.is_frozen() && bytes_of(weight.shape(), weight.dtype()) <= most_weight_bytes;
}

/// Whether `layers` start by multiplying rows, one for each example of `x`.
bool starts_with_rows(Layers layers, const Tensor& x) {
  if (!is_one_of<Flatten>(*layers[0])) return x.dim() == 2 && is_one_of<Linear>(*layers[0]);
  return layers.size() > 1 && is_one_of<Linear>(*layers[1]);
}

/// Whether it treats each example of `x` alone. Images stay channels-last, and rows contiguous.
bool takes_pieces(Layer& layer, const Tensor& x, bool are_rows) {
  if (!layer.is_frozen()) return false;
  if (is_one_of<Conv2d>(layer)) return every_piece_can_read(static_cast<Conv2d&>(layer).weight);
  if (is_one_of<Linear>(layer))
    return are_rows && every_piece_can_read(static_cast<Linear&>(layer).weight);
  if (is_one_of<Flatten>(layer))
    return are_rows && layer.forward(x).shape() == x.flatten(1).shape();
  if (is_one_of<BatchNorm2d>(layer)) {
    return static_cast<const BatchNorm2d&>(layer).running_mean.defined();
  }
  return is_one_of<ReLU, MaxPool2d, AvgPool2d, Dropout, Identity, ReLU6, LeakyReLU, ELU, GELU, SiLU,
                   Mish, Hardswish, Hardtanh, Softplus, Sigmoid, Tanh>(layer);
}

}  // namespace

std::optional<Pieces> Pieces::plan(Layers layers, const Tensor& x) {
  // Other threads would share none of these.
  if (thread_state.observer != nullptr || thread_state.autocast || thread_state.detects_anomaly) {
    return {};
  }
  if (layers.empty() || !x.defined() || x.dim() < 2 || x.numel() == 0 || x.size(0) < least_pieces ||
      !x.device().is_cpu() || !layers[0]->is_frozen()) {
    return {};
  }
  const bool are_rows = starts_with_rows(layers, x);
  if (are_rows ? x.size(0) < least_pieces * least_rows
               : x.dim() != 4 || !is_one_of<Conv2d>(*layers[0]))
    return {};

  // An empty batch finds the shapes, and does no work.
  Tensor probe = x.narrow(0, 0, 0);
  int64_t example_bytes = bytes_of(x.shape(), x.dtype(), 1);
  size_t count = 0;
  try {
    for (; count < layers.size() && takes_pieces(*layers[count], probe, are_rows); ++count) {
      probe = layers[count]->forward(std::move(probe));
      example_bytes = std::max(example_bytes, bytes_of(probe.shape(), probe.dtype(), 1));
    }
  } catch (const Error&) {
    // The whole batch will fail too, and its error will have the right sizes.
    return {};
  }
  if (count < 2 || probe.requires_grad()) return {};

  const int64_t examples = std::min(piece_bytes / std::max<int64_t>(example_bytes, 1),
                                    ceil_div(x.size(0), least_pieces));
  if (examples * example_bytes < least_piece_bytes || (are_rows && examples < least_rows))
    return {};
  const Shape shape = replaced(probe.shape(), 0, x.size(0));
  return Pieces{count, examples,
                are_rows ? contiguous_layout(shape, probe.dtype())
                         : channels_last_layout(shape, probe.dtype())};
}

Tensor Pieces::run(const Tensor& x, FunctionRef<Tensor(Tensor)> forward) const {
  Tensor y = allocate(result, x.device());
  parallel_for(ceil_div(x.size(0), examples), 1, [&](int64_t begin, int64_t end) {
    const NoGrad no_grad;
    for (int64_t first = begin * examples; first < end * examples; first += examples) {
      const int64_t count = std::min(examples, x.size(0) - first);
      const Tensor piece = forward(x.narrow(0, first, count));
      const Tensor place = y.narrow(0, first, count);
      launch(kernel::Copy{}, x.device(), {&piece, 1}, {&place, 1});
    }
  });
  return y;
}

}  // namespace weft::nn
