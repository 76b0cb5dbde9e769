#pragma once

#include <cstdint>
#include <variant>

#include "core/philox.h"
#include "dispatch/formula.h"
#include "weft/core/dtype.h"
#include "weft/core/scalar.h"
#include "weft/core/shape.h"

// Every kernel that a back end runs, as plain attributes. Each comment gives the contract as
// "inputs -> outputs". Ops have checked shapes and dtypes by the time that a kernel is launched.
// Unless a contract says otherwise, views have any strides and outputs are not empty.
namespace weft::kernel {

/// x -> y. Broadcasts and converts.
struct Copy {};

/// x -> y, on different devices. Both are dense, with one layout. Returns once the host's side may
/// be read or reused.
struct Transfer {};

/// -> y
struct Fill {
  Scalar value;
};

/// -> y, a contiguous vector of `start + i * step`.
struct Arange {
  Scalar start;
  Scalar step;
};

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

/// a, [b, [c]] -> y. Inputs broadcast, and are converted to `compute`. A 0-d input may be on the
/// host. `y` may be one of the inputs, element for element.
struct Elementwise {
  Formula formula;
  DType compute;
  Scalar p;
  Scalar q;
};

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

/// logits [N, C], labels [N] (int64) -> the mean loss. A label out of range is an `IndexError`.
struct CrossEntropy {
  int64_t ignored_label;
};

/// the loss's gradient, logits, labels -> the gradient of logits
struct CrossEntropyBackward {
  int64_t ignored_label;
};

/// x, index (int64) -> y, contiguous. An index out of range is an `IndexError`.
struct IndexSelect {
  int dim;
};

/// x, index (int64), source -> y, contiguous. An index out of range is an `IndexError`.
struct IndexAdd {
  int dim;
};

/// labels (int64) -> y, contiguous. A label out of range is an `IndexError`.
struct OneHot {};

/// a [..., M, K], b [..., K, N], [c] -> y = alpha * a b + beta * c, contiguous. The batch
/// dimensions and `c` broadcast. A transposed operand comes with its last two dimensions swapped.
struct Matmul {
  bool transpose_a = false;
  bool transpose_b = false;
  double alpha = 1;
  double beta = 1;
};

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
  Window window;
};

/// x, the gradient of y -> the gradient of x
struct MaxPool2dGradient {
  Window window;
};

/// n gradients -> n parameters, and then their n velocities if there is momentum, all updated.
struct SgdStep {
  double lr;
  double momentum;
  double dampening;
  double weight_decay;
  bool nesterov;
  bool first;  ///< The velocities hold nothing yet.
};

/// n gradients -> n parameters, their n first moments and their n second moments, all updated.
struct AdamStep {
  double lr;
  double beta1;
  double beta2;
  double eps;
  double weight_decay;
  bool decoupled_decay;  ///< AdamW.
  int64_t step;          ///< From 1.
};

}  // namespace weft::kernel

namespace weft {

/// A back end visits this with one overload per kernel, so a missing kernel does not compile.
using Kernel =
    std::variant<kernel::Copy, kernel::Transfer, kernel::Fill, kernel::Arange, kernel::Uniform,
                 kernel::Normal, kernel::RandomIntegers, kernel::Permutation, kernel::Elementwise,
                 kernel::Reduce, kernel::Softmax, kernel::SoftmaxBackward, kernel::CrossEntropy,
                 kernel::CrossEntropyBackward, kernel::IndexSelect, kernel::IndexAdd,
                 kernel::OneHot, kernel::Matmul, kernel::Conv2d, kernel::Conv2dInputGradient,
                 kernel::Conv2dWeightGradient, kernel::MaxPool2d, kernel::MaxPool2dGradient,
                 kernel::SgdStep, kernel::AdamStep>;

}  // namespace weft
