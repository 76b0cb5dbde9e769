#include "weft/nn/convolution.h"

#include "core/fail.h"
#include "nn/initialise.h"

namespace weft::nn {

Conv2d::Conv2d(int64_t in_channels, int64_t out_channels, Size2d kernel_size,
               const Conv2dOptions& options)
    : options_{.stride = options.stride,
               .padding = options.padding,
               .dilation = options.dilation,
               .groups = options.groups} {
  const auto [height, width] = kernel_size;
  if (in_channels < 0 || out_channels < 0) {
    fail<ShapeError>("Conv2d: got {} input and {} output channels; neither may be negative",
                     in_channels, out_channels);
  }
  if (height < 1 || width < 1) {
    fail<ShapeError>("Conv2d: the kernel is {} by {}; it must be at least 1 by 1", height, width);
  }
  if (options.groups < 1 || in_channels % options.groups != 0 ||
      out_channels % options.groups != 0) {
    fail<ShapeError>("Conv2d: {} input and {} output channels do not divide into {} groups",
                     in_channels, out_channels, options.groups);
  }

  const int64_t channels = in_channels / options.groups;
  const double fan_in =
      static_cast<double>(channels) * static_cast<double>(height) * static_cast<double>(width);
  weight = fan_in_uniform("Conv2d", {out_channels, channels, height, width}, fan_in, options);
  if (options.bias) bias = fan_in_uniform("Conv2d", {out_channels}, fan_in, options);
}

Tensor Conv2d::forward(Tensor x) { return conv2d(std::move(x), weight, bias, options_); }

void Conv2d::members(Members& m) { m("weight", weight)("bias", bias); }

}  // namespace weft::nn
