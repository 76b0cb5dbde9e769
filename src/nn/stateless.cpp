#include "weft/nn/stateless.h"

#include "weft/ops/activation.h"
#include "weft/ops/elementwise.h"

namespace weft::nn {

Tensor ReLU::forward(Tensor x) { return relu(std::move(x)); }

Tensor MaxPool2d::forward(Tensor x) { return max_pool2d(std::move(x), kernel_size_, options_); }

Tensor Flatten::forward(Tensor x) { return x.flatten(start_dim_, end_dim_); }

}  // namespace weft::nn
