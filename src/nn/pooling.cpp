#include "weft/nn/pooling.h"

#include "core/fail.h"

namespace weft::nn {
namespace {

std::string brief(Size2d size) {
  return size.height == size.width ? text("{}", size.width)
                                   : text("({}, {})", size.height, size.width);
}

std::string describe(Size2d kernel_size, const auto& options) {
  const Size2d stride = options.stride;
  return text("kernel_size={}, stride={}, padding={}", brief(kernel_size),
              brief(stride == Size2d(detail::same_as_kernel) ? kernel_size : stride),
              brief(options.padding));
}

std::string describe_max(Size2d kernel_size, const auto& options) {
  return text("{}, dilation={}, ceil_mode={}", describe(kernel_size, options),
              brief(options.dilation), options.ceil_mode);
}

}  // namespace

Tensor MaxPool1d::forward(Tensor x) { return max_pool1d(std::move(x), kernel_size_, options_); }
std::string MaxPool1d::extra_repr() const { return describe_max(kernel_size_, options_); }

Tensor MaxPool2d::forward(Tensor x) { return max_pool2d(std::move(x), kernel_size_, options_); }
std::string MaxPool2d::extra_repr() const { return describe_max(kernel_size_, options_); }

Tensor AvgPool1d::forward(Tensor x) { return avg_pool1d(std::move(x), kernel_size_, options_); }
std::string AvgPool1d::extra_repr() const { return describe(kernel_size_, options_); }

Tensor AvgPool2d::forward(Tensor x) { return avg_pool2d(std::move(x), kernel_size_, options_); }
std::string AvgPool2d::extra_repr() const { return describe(kernel_size_, options_); }

Tensor AdaptiveMaxPool1d::forward(Tensor x) {
  return adaptive_max_pool1d(std::move(x), output_size_);
}
std::string AdaptiveMaxPool1d::extra_repr() const { return "output_size=" + brief(output_size_); }

Tensor AdaptiveMaxPool2d::forward(Tensor x) {
  return adaptive_max_pool2d(std::move(x), output_size_);
}
std::string AdaptiveMaxPool2d::extra_repr() const { return "output_size=" + brief(output_size_); }

Tensor AdaptiveAvgPool1d::forward(Tensor x) {
  return adaptive_avg_pool1d(std::move(x), output_size_);
}
std::string AdaptiveAvgPool1d::extra_repr() const { return "output_size=" + brief(output_size_); }

Tensor AdaptiveAvgPool2d::forward(Tensor x) {
  return adaptive_avg_pool2d(std::move(x), output_size_);
}
std::string AdaptiveAvgPool2d::extra_repr() const { return "output_size=" + brief(output_size_); }

}  // namespace weft::nn
