// Convolution and its two gradients. Each is linear in both of its inputs, and the derivatives of
// each are the other two. A transposed convolution is the gradient of the input.

#include "ops/convolution.h"

#include "dispatch/apply.h"
#include "ops/autocast.h"
#include "ops/checks.h"
#include "ops/window.h"
#include "weft/ops/convolution.h"
#include "weft/ops/elementwise.h"
#include "weft/ops/reduction.h"
#include "weft/ops/shape.h"

namespace weft {
namespace {

using kernel::Window;

Tensor input_gradient(const kernel::Conv2d& conv, const Layout& x, Tensor g, Tensor weight);
Tensor weight_gradient(const kernel::Conv2d& conv, const Layout& weight, Tensor g, Tensor x);

/// Whole image rows are added first, since they fill the vectors even when there are few channels.
Tensor bias_gradient(const Tensor& g) {
  return is_half(g.dtype()) ? sum(g, {0, 2, 3}) : sum(sum(g, {0, 2}), 1);
}

Saves other_factor(int input) { return input < 2 ? Saves::input(1 - input) : Saves{}; }

/// Kernels address the padded images, so those must not overflow either.
void require_addressable(const Layout& x, Size2d padding) {
  static_cast<void>(contiguous_layout(
      {x.shape[0], x.shape[1], x.shape[2] + 2 * padding.height, x.shape[3] + 2 * padding.width},
      x.dtype));
}

/// x, weight, [bias] -> y. Its callers check the sizes, in their own terms.
struct Conv2d {
  kernel::Conv2d conv;
  std::string_view name = "conv2d";

  [[nodiscard]] Layout infer(Inputs in) const {
    const Layout& x = in[0];
    require_addressable(x, conv.window.padding);
    return channels_last_layout(replaced(slide(conv.window, x.shape), 1, in[1].shape[0]), x.dtype);
  }
  [[nodiscard]] kernel::Conv2d kernel(Inputs /*in*/) const { return conv; }

  [[nodiscard]] static Saves saves(int input) { return other_factor(input); }
  void derive(Backward& b) const {
    // Reordered once here, instead of once in each kernel.
    const Tensor g = b.gradient().contiguous(MemoryFormat::channels_last);
    if (b.needs(2)) b.give(2, bias_gradient(g));
    if (b.needs(1)) b.give(1, weight_gradient(conv, b.layout_of(1), g, b.input(0)));
    if (b.needs(0)) b.give(0, input_gradient(conv, b.layout_of(0), g, b.input(1)));
  }
};

/// g, weight -> the gradient of x
struct InputGradient {
  kernel::Conv2d conv;
  Layout result;
  std::string_view name = "conv2d's input gradient";

  [[nodiscard]] Layout infer(Inputs /*in*/) const { return result; }
  [[nodiscard]] kernel::Conv2dInputGradient kernel(Inputs /*in*/) const { return {conv}; }

  [[nodiscard]] static Saves saves(int input) { return other_factor(input); }
  void derive(Backward& b) const {
    if (b.needs(0)) b.give(0, apply(Conv2d{conv}, b.gradient(), b.input(1)));
    if (b.needs(1)) b.give(1, weight_gradient(conv, b.layout_of(1), b.input(0), b.gradient()));
  }
};

/// g, x -> the gradient of weight
struct WeightGradient {
  static constexpr std::string_view name = "conv2d's weight gradient";
  kernel::Conv2d conv;
  Layout result;

  [[nodiscard]] Layout infer(Inputs /*in*/) const { return result; }
  [[nodiscard]] kernel::Conv2dWeightGradient kernel(Inputs /*in*/) const { return {conv}; }

  [[nodiscard]] static Saves saves(int input) { return other_factor(input); }
  void derive(Backward& b) const {
    if (b.needs(0)) b.give(0, apply(Conv2d{conv}, b.input(1), b.gradient()));
    if (b.needs(1)) b.give(1, input_gradient(conv, b.layout_of(1), b.input(0), b.gradient()));
  }
};

Tensor input_gradient(const kernel::Conv2d& conv, const Layout& x, Tensor g, Tensor weight) {
  return apply(InputGradient{conv, channels_last_layout(x.shape, x.dtype)}, std::move(g),
               std::move(weight));
}

Tensor weight_gradient(const kernel::Conv2d& conv, const Layout& weight, Tensor g, Tensor x) {
  return apply(WeightGradient{conv, dense_like(weight, weight.dtype)}, std::move(g), std::move(x));
}

/// The tensors of a call, once they are cast and checked, with `weight` and `x` as images.
struct Operands {
  Operands(const Spatial& input, bool transposed, int64_t groups, Tensor given_x,
           Tensor given_weight, Tensor given_bias)
      : x(autocast_down(std::move(given_x))),
        weight(autocast_down(std::move(given_weight))),
        bias(autocast_down(std::move(given_bias))) {
    const std::string_view op = input.op();
    const Shape& filters = impl(weight, op).shape;
    if (filters.size() != input.dims() + 2) {
      fail<ShapeError>("{}: weight is {}, but must be [{} / groups, {}]", op, filters,
                       transposed ? "channels, filters" : "filters, channels",
                       input.dims() == 1 ? "length" : "height, width");
    }
    if (weight.numel() == 0) fail<ShapeError>("{}: weight {} has no elements", op, filters);
    if (groups < 1 || filters[0] % groups != 0) {
      fail<ShapeError>("{}: cannot split the {} {} of weight {} into {} groups", op, filters[0],
                       transposed ? "channels" : "filters", filters, groups);
    }
    const int64_t channels = transposed ? filters[0] : filters[1] * groups;
    outputs = transposed ? filters[1] * groups : filters[0];
    if (input.channels() != channels) {
      fail<ShapeError>("{}: x {} has {} channels, but weight {} in {} group{} takes {}{}", op,
                       x.shape(), input.channels(), filters, groups, groups == 1 ? "" : "s",
                       channels, x.size(-1) == channels ? "; if they come last, permute() x" : "");
    }
    require_floating(op, "x", x.dtype());
    require_same_dtype(op, "x", x.dtype(), "weight", weight.dtype());
    if (bias.defined()) {
      require_same_dtype(op, "x", x.dtype(), "bias", bias.dtype());
      if (bias.shape() != Shape{outputs}) {
        fail<ShapeError>("{}: bias is {}, but weight {} needs [{}]", op, bias.shape(), filters,
                         outputs);
      }
    }
    x = input.to_images(std::move(x));
    if (input.dims() == 1) weight = weight.unsqueeze(2);
  }

  [[nodiscard]] Size2d kernel_size() const { return {weight.size(2), weight.size(3)}; }

  Tensor x;
  Tensor weight;
  Tensor bias;
  int64_t outputs = 0;
};

/// Settles `Padding::same`. The kernels pad both sides alike, so an odd zero is added to `x` here.
void pad_to_same_size(const Spatial& input, Window& window, Tensor& x) {
  if (window.stride != Size2d(1)) {
    fail<ShapeError>("{}: Padding::same needs a stride of 1, not {}; give the padding as a size",
                     input.op(), input.describe(window.stride));
  }
  input.require_valid({window.size, 1, 0, window.dilation});
  const Margin rows = margin_for(window.padding.height, window.size.height, window.dilation.height);
  const Margin columns = margin_for(window.padding.width, window.size.width, window.dilation.width);
  window.padding = {rows.before, columns.before};
  const Window reach{window.size, 1, {rows.after, columns.after}, window.dilation};
  input.require_fit(reach);
  if (window.padding != reach.padding) {
    x = pad(std::move(x), {0, columns.after - columns.before, 0, rows.after - rows.before});
  }
}

/// The size in `window` is still to come from the weight.
Tensor convolution(const Spatial& input, Window window, int64_t groups, Tensor x, Tensor weight,
                   Tensor bias) {
  Operands given(input, false, groups, std::move(x), std::move(weight), std::move(bias));
  window.size = given.kernel_size();
  if (window.padding.height == Padding::same || window.padding.width == Padding::same) {
    pad_to_same_size(input, window, given.x);
  } else {
    input.require_fit(window);
  }
  return input.from_images(convolve(input.op(), {window, groups}, std::move(given.x),
                                    std::move(given.weight), std::move(given.bias)));
}

/// The size of the result of a transposed convolution.
Size2d spread_size(const Spatial& input, const Window& window, Size2d output_padding) {
  input.require_entries();
  input.require_valid(window);
  input.require_range("size of x", input.size(), 1);
  input.require_range("output_padding", output_padding, 0);
  Size2d size = 0;
  for (const auto axis : {&Size2d::height, &Size2d::width}) {
    if (output_padding.*axis >= std::max(window.stride.*axis, window.dilation.*axis)) {
      fail<ShapeError>("{}: output_padding {} must be less than stride {} or dilation {}",
                       input.op(), input.describe(output_padding), input.describe(window.stride),
                       input.describe(window.dilation));
    }
    size.*axis = (input.size().*axis - 1) * window.stride.*axis - 2 * window.padding.*axis +
                 window.dilation.*axis * (window.size.*axis - 1) + output_padding.*axis + 1;
  }
  if (size.height < 1 || size.width < 1) {
    fail<ShapeError>("{}: padding {} crops away the whole result", input.op(),
                     input.describe(window.padding));
  }
  return size;
}

Tensor transposed_convolution(const Spatial& input, Window window, Size2d output_padding,
                              int64_t groups, Tensor x, Tensor weight, Tensor bias) {
  Operands given(input, true, groups, std::move(x), std::move(weight), std::move(bias));
  window.size = given.kernel_size();
  const auto [height, width] = spread_size(input, window, output_padding);
  const Layout result =
      channels_last_layout({given.x.size(0), given.outputs, height, width}, given.x.dtype());
  require_addressable(result, window.padding);

  // A whole stride of output padding makes room for another window, which the kernel will read.
  const Size2d extra{output_padding.height / window.stride.height,
                     output_padding.width / window.stride.width};
  if (extra != Size2d(0)) given.x = pad(std::move(given.x), {0, extra.width, 0, extra.height});

  Tensor y = apply(InputGradient{{window, groups}, result, input.op()}, std::move(given.x),
                   std::move(given.weight));
  if (given.bias.defined()) y = std::move(y) + given.bias.reshape({given.outputs, 1, 1});
  return input.from_images(std::move(y));
}

}  // namespace

Tensor convolve(std::string_view op, const kernel::Conv2d& conv, Tensor x, Tensor weight,
                Tensor bias) {
  return apply(Conv2d{conv, op}, std::move(x), std::move(weight), std::move(bias));
}

Margin margin_for(int64_t padding, int64_t size, int64_t dilation) {
  if (padding != Padding::same) return {padding, padding};
  const int64_t total = dilation * (size - 1);
  return {total / 2, total - total / 2};
}

Tensor conv1d(Tensor x, Tensor weight, Tensor bias, const Conv1dOptions& options) {
  const Spatial input("conv1d", 1, x);
  return convolution(input, along_row(0, options.stride, options.padding, options.dilation),
                     options.groups, std::move(x), std::move(weight), std::move(bias));
}

Tensor conv2d(Tensor x, Tensor weight, Tensor bias, const Conv2dOptions& options) {
  const Spatial input("conv2d", 2, x);
  return convolution(input, {0, options.stride, options.padding, options.dilation}, options.groups,
                     std::move(x), std::move(weight), std::move(bias));
}

Tensor conv_transpose1d(Tensor x, Tensor weight, Tensor bias,
                        const ConvTranspose1dOptions& options) {
  const Spatial input("conv_transpose1d", 1, x);
  return transposed_convolution(input,
                                along_row(0, options.stride, options.padding, options.dilation),
                                {0, options.output_padding}, options.groups, std::move(x),
                                std::move(weight), std::move(bias));
}

Tensor conv_transpose2d(Tensor x, Tensor weight, Tensor bias,
                        const ConvTranspose2dOptions& options) {
  const Spatial input("conv_transpose2d", 2, x);
  return transposed_convolution(input, {0, options.stride, options.padding, options.dilation},
                                options.output_padding, options.groups, std::move(x),
                                std::move(weight), std::move(bias));
}

}  // namespace weft
