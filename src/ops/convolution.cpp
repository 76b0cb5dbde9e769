// Convolution and its two gradients. Each is linear in both of its inputs, and the derivatives of
// each are the other two.

#include "weft/ops/convolution.h"

#include "dispatch/apply.h"
#include "ops/checks.h"
#include "ops/window.h"
#include "weft/ops/reduction.h"

namespace weft {
namespace {

Tensor input_gradient(const kernel::Conv2d& conv, const Layout& x, Tensor g, Tensor weight);
Tensor weight_gradient(const kernel::Conv2d& conv, const Layout& weight, Tensor g, Tensor x);

/// Whole image rows are added first, since they fill the vectors even when there are few channels.
Tensor bias_gradient(const Tensor& g) {
  return is_half(g.dtype()) ? sum(g, {0, 2, 3}) : sum(sum(g, {0, 2}), 1);
}

Saves other_factor(int input) { return input < 2 ? Saves::input(1 - input) : Saves{}; }

/// x, weight, [bias] -> y
struct Conv2d {
  static constexpr std::string_view name = "conv2d";
  kernel::Conv2d conv;

  [[nodiscard]] Layout infer(Inputs in) const {
    const Layout& x = in[0];
    const Layout& weight = in[1];
    const int64_t filters = weight.shape[0];
    if (weight.numel() == 0) fail<ShapeError>("conv2d: weight {} has no elements", weight.shape);
    if (conv.groups < 1 || filters % conv.groups != 0) {
      fail<ShapeError>("conv2d: cannot split the {} filters of weight {} into {} groups", filters,
                       weight.shape, conv.groups);
    }
    if (const int64_t channels = weight.shape[1] * conv.groups; x.shape[1] != channels) {
      fail<ShapeError>("conv2d: x {} has {} channels, but weight {} in {} group{} takes {}",
                       x.shape, x.shape[1], weight.shape, conv.groups, conv.groups == 1 ? "" : "s",
                       channels);
    }
    require_floating(name, "x", x.dtype);
    require_same_dtype(name, "x", x.dtype, "weight", weight.dtype);
    if (in.has(2)) {
      require_same_dtype(name, "x", x.dtype, "bias", in[2].dtype);
      if (in[2].shape != Shape{filters}) {
        fail<ShapeError>("conv2d: bias is {}, but weight {} needs [{}]", in[2].shape, weight.shape,
                         filters);
      }
    }
    const Shape shape = replaced(slide(name, conv.window, x.shape), 1, filters);
    // Kernels address the padded images, so those must not overflow either.
    const auto [rows, columns] = conv.window.padding;
    static_cast<void>(contiguous_layout(
        {x.shape[0], x.shape[1], x.shape[2] + 2 * rows, x.shape[3] + 2 * columns}, x.dtype));
    return channels_last_layout(shape, x.dtype);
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
  static constexpr std::string_view name = "conv2d's input gradient";
  kernel::Conv2d conv;
  Layout result;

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

}  // namespace

Tensor conv2d(Tensor x, Tensor weight, Tensor bias, const Conv2dOptions& options) {
  require_images(Conv2d::name, impl(x, Conv2d::name).shape);
  const Shape& filters = impl(weight, Conv2d::name).shape;
  if (filters.size() != 4) {
    fail<ShapeError>(
        "conv2d: weight is {}, but must be [filters, channels / groups, height, width]", filters);
  }
  const Conv2d op{{{{filters[2], filters[3]}, options.stride, options.padding, options.dilation},
                   options.groups}};
  if (x.dim() == 3) return apply(op, x.unsqueeze(0), std::move(weight), std::move(bias)).squeeze(0);
  return apply(op, std::move(x), std::move(weight), std::move(bias));
}

}  // namespace weft
