#include "weft/nn/convolution.h"

#include <array>

#include "core/layout.h"
#include "nn/construction.h"
#include "ops/convolution.h"
#include "ops/window.h"

namespace weft::nn {
namespace {

template <class Options>
constexpr bool is_transposed = requires(Options options) { options.output_padding; };

void create_parameters(std::string_view name, auto& layer, int64_t in_channels,
                       int64_t out_channels, const Shape& kernel_size, const auto& options) {
  if (in_channels < 0 || out_channels < 0) {
    fail<ShapeError>("{}: got {} input and {} output channels; neither may be negative", name,
                     in_channels, out_channels);
  }
  if (kernel_size[0] < 1 || kernel_size[-1] < 1) {
    fail<ShapeError>("{}: the kernel is {}{}; each size must be at least 1", name, kernel_size[0],
                     kernel_size.size() == 2 ? text(" by {}", kernel_size[1]) : "");
  }
  const int64_t groups = options.groups;
  if (groups < 1 || in_channels % groups != 0 || out_channels % groups != 0) {
    fail<ShapeError>("{}: {} input and {} output channels do not divide into {} groups", name,
                     in_channels, out_channels, groups);
  }
  const Size2d padding = options.padding;
  if ((padding.height == Padding::same || padding.width == Padding::same) &&
      (Size2d(options.stride) != Size2d(1) || is_transposed<decltype(options)>)) {
    fail<ShapeError>("{}: Padding::same is for plain convolutions with a stride of 1", name);
  }

  Shape shape = is_transposed<decltype(options)> ? Shape{in_channels, out_channels / groups}
                                                 : Shape{out_channels, in_channels / groups};
  auto fan_in = static_cast<double>(shape[1]);
  for (const int64_t size : kernel_size) {
    shape.push_back(size);
    fan_in *= static_cast<double>(size);
  }
  layer.weight = fan_in_uniform(name, shape, fan_in, options);
  if (options.bias) layer.bias = fan_in_uniform(name, {out_channels}, fan_in, options);
}

/// `x` with the padding of a mode other than zeros, which the kernels do not have.
Tensor padded(const Spatial& input, Tensor x, const Tensor& weight, const auto& options) {
  const Size2d padding = options.padding;
  const Size2d dilation = options.dilation;
  input.require_range("dilation", dilation, 1);
  const Margin columns = margin_for(padding.width, weight.size(-1), dilation.width);
  const Margin rows =
      input.dims() == 2 ? margin_for(padding.height, weight.size(-2), dilation.height) : Margin{};
  input.require_range("padding", {rows.before, columns.before}, 0);
  return pad(std::move(x), {columns.before, columns.after, rows.before, rows.after},
             {.mode = options.padding_mode});
}

std::string tuple(int64_t size) { return text("({},)", size); }
std::string tuple(Size2d size) { return text("({}, {})", size.height, size.width); }

template <class Size>
std::string describe(const auto& layer, Size kernel_size, const auto& options) {
  const int64_t first = layer.weight.size(0);
  const int64_t second = layer.weight.size(1) * options.groups;
  constexpr bool transposed = is_transposed<decltype(options)>;
  std::string line = text("{}, {}, kernel_size={}, stride={}", transposed ? first : second,
                          transposed ? second : first, tuple(kernel_size), tuple(options.stride));
  if (options.padding != Size(0)) {
    line +=
        ", padding=" + (options.padding == Size(Padding::same) ? "same" : tuple(options.padding));
  }
  if (options.dilation != Size(1)) line += ", dilation=" + tuple(options.dilation);
  if constexpr (transposed) {
    if (options.output_padding != Size(0)) {
      line += ", output_padding=" + tuple(options.output_padding);
    }
  }
  if (options.groups != 1) line += text(", groups={}", options.groups);
  if (!layer.bias.defined()) line += ", bias=false";
  if constexpr (!transposed) {
    constexpr std::array modes{"constant", "reflect", "replicate", "circular"};
    if (options.padding_mode != PadMode::constant) {
      line += text(", padding_mode={}", modes[static_cast<size_t>(options.padding_mode)]);
    }
  }
  return line;
}

}  // namespace

Conv1d::Conv1d(int64_t in_channels, int64_t out_channels, int64_t kernel_size,
               const Conv1dOptions& options)
    : options_(options) {
  create_parameters("Conv1d", *this, in_channels, out_channels, kernel_size, options);
}

Tensor Conv1d::forward(Tensor x) {
  const bool with_zeros = options_.padding_mode == PadMode::constant;
  if (!with_zeros) x = padded(Spatial("Conv1d", 1, x), x, weight, options_);
  return conv1d(std::move(x), weight, bias,
                {.stride = options_.stride,
                 .padding = with_zeros ? options_.padding : 0,
                 .dilation = options_.dilation,
                 .groups = options_.groups});
}

void Conv1d::members(Members& m) { m("weight", weight)("bias", bias); }

std::string Conv1d::extra_repr() const { return describe(*this, weight.size(2), options_); }

Conv2d::Conv2d(int64_t in_channels, int64_t out_channels, Size2d kernel_size,
               const Conv2dOptions& options)
    : options_(options) {
  create_parameters("Conv2d", *this, in_channels, out_channels,
                    {kernel_size.height, kernel_size.width}, options);
}

Tensor Conv2d::forward(Tensor x) {
  const bool with_zeros = options_.padding_mode == PadMode::constant;
  if (!with_zeros) x = padded(Spatial("Conv2d", 2, x), x, weight, options_);
  return conv2d(std::move(x), weight, bias,
                {.stride = options_.stride,
                 .padding = with_zeros ? options_.padding : 0,
                 .dilation = options_.dilation,
                 .groups = options_.groups});
}

void Conv2d::members(Members& m) { m("weight", weight)("bias", bias); }

std::string Conv2d::extra_repr() const {
  return describe(*this, Size2d(weight.size(2), weight.size(3)), options_);
}

ConvTranspose1d::ConvTranspose1d(int64_t in_channels, int64_t out_channels, int64_t kernel_size,
                                 const ConvTranspose1dOptions& options)
    : options_(options) {
  create_parameters("ConvTranspose1d", *this, in_channels, out_channels, kernel_size, options);
}

Tensor ConvTranspose1d::forward(Tensor x) {
  return conv_transpose1d(std::move(x), weight, bias,
                          {.stride = options_.stride,
                           .padding = options_.padding,
                           .output_padding = options_.output_padding,
                           .groups = options_.groups,
                           .dilation = options_.dilation});
}

void ConvTranspose1d::members(Members& m) { m("weight", weight)("bias", bias); }

std::string ConvTranspose1d::extra_repr() const {
  return describe(*this, weight.size(2), options_);
}

ConvTranspose2d::ConvTranspose2d(int64_t in_channels, int64_t out_channels, Size2d kernel_size,
                                 const ConvTranspose2dOptions& options)
    : options_(options) {
  create_parameters("ConvTranspose2d", *this, in_channels, out_channels,
                    {kernel_size.height, kernel_size.width}, options);
}

Tensor ConvTranspose2d::forward(Tensor x) {
  return conv_transpose2d(std::move(x), weight, bias,
                          {.stride = options_.stride,
                           .padding = options_.padding,
                           .output_padding = options_.output_padding,
                           .groups = options_.groups,
                           .dilation = options_.dilation});
}

void ConvTranspose2d::members(Members& m) { m("weight", weight)("bias", bias); }

std::string ConvTranspose2d::extra_repr() const {
  return describe(*this, Size2d(weight.size(2), weight.size(3)), options_);
}

}  // namespace weft::nn
