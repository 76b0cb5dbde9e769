#pragma once

#include <cstdint>

#include "weft/nn/module.h"
#include "weft/ops/pooling.h"

// Ops without parameters, as layers for a `Sequential`.
namespace weft::nn {

class WEFT_API ReLU : public Layer {
 public:
  Tensor forward(Tensor x) override;
};

class WEFT_API MaxPool2d : public Layer {
 public:
  explicit MaxPool2d(Size2d kernel_size, const MaxPool2dOptions& options = {})
      : kernel_size_(kernel_size), options_(options) {}

  Tensor forward(Tensor x) override;

 private:
  Size2d kernel_size_;
  MaxPool2dOptions options_;
};

/// Unlike `Tensor::flatten`, it keeps the batch dimension by default.
class WEFT_API Flatten : public Layer {
 public:
  Flatten() = default;
  explicit Flatten(int64_t start_dim, int64_t end_dim = -1)
      : start_dim_(start_dim), end_dim_(end_dim) {}

  Tensor forward(Tensor x) override;

 private:
  int64_t start_dim_ = 1;
  int64_t end_dim_ = -1;
};

}  // namespace weft::nn
