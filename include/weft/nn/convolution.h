#pragma once

#include <cstdint>
#include <optional>

#include "weft/nn/module.h"
#include "weft/ops/convolution.h"

namespace weft::nn {

struct Conv2dOptions {
  detail::ByName _{};
  Size2d stride = 1;
  Size2d padding = 0;
  Size2d dilation = 1;
  int64_t groups = 1;
  bool bias = true;
  std::optional<Device> device{};  ///< By default `default_device()`.
  std::optional<DType> dtype{};    ///< By default float32.
};

/// `conv2d` with its own parameters, which start uniform within `1 / sqrt(n)` of zero, where `n`
/// inputs feed each output.
class WEFT_API Conv2d : public Layer {
 public:
  Conv2d(int64_t in_channels, int64_t out_channels, Size2d kernel_size,
         const Conv2dOptions& options = {});

  Tensor forward(Tensor x) override;
  void members(Members& m) override;

  Tensor weight;  ///< [out_channels, in_channels / groups, height, width]
  Tensor bias;    ///< [out_channels], or absent.

 private:
  weft::Conv2dOptions options_;
};

}  // namespace weft::nn
