// Max pooling saves no indices: its gradient finds each window's winner again from x, which the
// activation before it has usually saved anyway. Average pooling is a depthwise convolution with
// ones.

#include "weft/ops/pooling.h"

#include <algorithm>

#include "dispatch/apply.h"
#include "ops/checks.h"
#include "ops/convolution.h"
#include "ops/pooling.h"
#include "ops/size_tables.h"
#include "ops/window.h"
#include "weft/ops/elementwise.h"
#include "weft/ops/shape.h"

namespace weft {
namespace {

using kernel::Window;

/// Kernels number a window's taps in float32.
constexpr int64_t most_taps = 1 << 24;

/// x, [values] -> y. Its callers check the sizes, in their own terms.
struct MaxPool2d {
  std::string_view name;
  kernel::MaxPool2d windows;
  Size2d result;

  [[nodiscard]] Layout infer(Inputs in) const {
    const Layout& x = in[0];
    return ordered_layout({x.shape[0], x.shape[1], result.height, result.width}, memory_order(x),
                          x.dtype);
  }
  [[nodiscard]] kernel::MaxPool2d kernel(Inputs /*in*/) const { return windows; }

  [[nodiscard]] static Saves saves(int /*input*/) { return Saves::input(0); }
  void derive(Backward& b) const;
};

/// x, g -> the gradient of x
struct MaxPool2dGradient {
  static constexpr std::string_view name = "max_pool2d's gradient";
  MaxPool2d pool;

  [[nodiscard]] static Layout infer(Inputs in) { return dense_like(in[0], in[0].dtype); }
  [[nodiscard]] kernel::MaxPool2dGradient kernel(Inputs /*in*/) const { return {pool.windows}; }

  [[nodiscard]] static Saves saves(int /*input*/) { return Saves::input(0); }
  void derive(Backward& b) const {
    if (b.needs(1)) b.give(1, apply(pool, b.input(0), b.gradient()));
  }
};

void MaxPool2d::derive(Backward& b) const {
  // With `values`, x only chooses, and a small change to it changes nothing.
  const int chosen_from = b.input_count() - 1;
  if (b.needs(chosen_from)) {
    b.give(chosen_from, apply(MaxPool2dGradient{*this}, b.input(0), b.gradient()));
  }
}

/// `window` with its default stride settled. Throws unless it suits a pooling of `input`.
Window checked(const Spatial& input, Window window, bool ceil_mode) {
  for (const auto axis : {&Size2d::height, &Size2d::width}) {
    if (window.stride.*axis == detail::same_as_kernel) window.stride.*axis = window.size.*axis;
  }
  input.require_fit(window, ceil_mode);
  if (window.padding.height > window.size.height / 2 ||
      window.padding.width > window.size.width / 2) {
    fail<ShapeError>("{}: padding {} is more than half of the kernel of {}", input.op(),
                     input.describe(window.padding), input.describe(window.size));
  }
  return window;
}

Tensor max_pool(const Spatial& input, const Window& window, bool ceil_mode, Tensor x) {
  const Window sliding = checked(input, window, ceil_mode);
  Tensor images = input.to_images(std::move(x));
  const Shape result = slide(sliding, images.shape(), ceil_mode);
  return input.from_images(
      window_maxima(input, {sliding}, sliding.size, {result[2], result[3]}, std::move(images)));
}

/// In float32 for a half type.
Tensor window_sums(std::string_view op, const Window& window, const Tensor& images) {
  const int64_t channels = images.size(1);
  const DType dtype = compute_dtype(images.dtype());
  const Shape filters{channels, 1, window.size.height, window.size.width};
  return convolve(op, {window, channels}, images.to(dtype),
                  ones(filters, {.dtype = dtype, .device = images.device()}));
}

/// For each of `sums`, how many entries of its window count: [H, W].
Tensor window_sizes(const Tensor& sums, const Window& window, Size2d size, bool include_padding) {
  const auto lengths = [&](int dim, int64_t Size2d::* axis) {
    const int64_t padding = window.padding.*axis;
    const int64_t margin = include_padding ? padding : 0;
    return table_along(sums, dim, sums.size(dim), sums.dtype(), [&](int64_t i) {
      const int64_t start = i * window.stride.*axis - padding;
      return std::min(start + window.size.*axis, size.*axis + margin) - std::max(start, -margin);
    });
  };
  return lengths(2, &Size2d::height) * lengths(3, &Size2d::width);
}

/// Takes the geometry from `window`, and the rest from `options`.
Tensor avg_pool(const Spatial& input, Window window, const AvgPool2dOptions& options, Tensor x) {
  const DType dtype = x.dtype();
  require_floating(input.op(), "x", dtype);
  input.require_entries();
  window = checked(input, window, options.ceil_mode);
  if (options.divisor_override == 0) fail<Error>("{}: divisor_override is 0", input.op());

  Tensor images = input.to_images(std::move(x));
  const Shape result = slide(window, images.shape(), options.ceil_mode);
  const auto overhang = [&](int dim, int64_t Size2d::* axis) {
    const int64_t reach = (result[dim] - 1) * window.stride.*axis + window.size.*axis;
    return std::max<int64_t>(reach - input.size().*axis - 2 * window.padding.*axis, 0);
  };
  const Size2d extra{overhang(2, &Size2d::height), overhang(3, &Size2d::width)};
  if (extra != Size2d(0)) images = pad(std::move(images), {0, extra.width, 0, extra.height});

  Tensor sums = window_sums(input.op(), window, images);
  const bool all_whole =
      extra == Size2d(0) && (options.count_include_pad || window.padding == Size2d(0));
  Operand divisor =
      all_whole || options.divisor_override
          ? Operand(options.divisor_override.value_or(window.size.height * window.size.width))
          : window_sizes(sums, window, input.size(), options.count_include_pad);
  return input.from_images((std::move(sums) / std::move(divisor)).to(dtype));
}

}  // namespace

Tensor window_maxima(const Spatial& input, const kernel::MaxPool2d& windows, Size2d largest,
                     Size2d result, Tensor images) {
  require_not_bool(input.op(), images.dtype());
  if (largest.height * largest.width > most_taps) {
    fail<ShapeError>("{}: a window of {} has more than {} elements; use amax()", input.op(),
                     input.describe(largest), most_taps);
  }
  return apply(MaxPool2d{input.op(), windows, result}, std::move(images));
}

Tensor max_pool1d(Tensor x, int64_t kernel_size, const MaxPool1dOptions& options) {
  const Spatial input("max_pool1d", 1, x);
  return max_pool(input, along_row(kernel_size, options.stride, options.padding, options.dilation),
                  options.ceil_mode, std::move(x));
}

Tensor max_pool2d(Tensor x, Size2d kernel_size, const MaxPool2dOptions& options) {
  const Spatial input("max_pool2d", 2, x);
  return max_pool(input, {kernel_size, options.stride, options.padding, options.dilation},
                  options.ceil_mode, std::move(x));
}

Tensor avg_pool1d(Tensor x, int64_t kernel_size, const AvgPool1dOptions& options) {
  const Spatial input("avg_pool1d", 1, x);
  return avg_pool(input, along_row(kernel_size, options.stride, options.padding, 1),
                  {.ceil_mode = options.ceil_mode, .count_include_pad = options.count_include_pad},
                  std::move(x));
}

Tensor avg_pool2d(Tensor x, Size2d kernel_size, const AvgPool2dOptions& options) {
  const Spatial input("avg_pool2d", 2, x);
  return avg_pool(input, {kernel_size, options.stride, options.padding, 1}, options, std::move(x));
}

}  // namespace weft
