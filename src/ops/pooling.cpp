// Max pooling saves no indices: its gradient finds each window's winner again from x, which the
// activation before it has usually saved anyway.

#include "weft/ops/pooling.h"

#include "dispatch/apply.h"
#include "ops/checks.h"
#include "ops/window.h"

namespace weft {
namespace {

/// Kernels number a window's taps in float32.
constexpr int64_t most_taps = 1 << 24;

/// x, [values] -> y
struct MaxPool2d {
  static constexpr std::string_view name = "max_pool2d";
  kernel::Window window;
  bool ceil_mode;

  [[nodiscard]] Layout infer(Inputs in) const {
    const Layout& x = in[0];
    if (x.dtype == bool_) fail<DTypeError>("max_pool2d: does not take bool; convert it with to()");
    const Shape shape = slide(name, window, x.shape, ceil_mode);
    const auto [height, width] = window.size;
    if (window.padding.height > height / 2 || window.padding.width > width / 2) {
      fail<ShapeError>("max_pool2d: padding {} by {} is more than half of the {} by {} kernel",
                       window.padding.height, window.padding.width, height, width);
    }
    if (height * width > most_taps) {
      fail<ShapeError>("max_pool2d: a {} by {} kernel has more than {} elements; use amax()",
                       height, width, most_taps);
    }
    return ordered_layout(shape, memory_order(x), x.dtype);
  }
  [[nodiscard]] kernel::MaxPool2d kernel(Inputs /*in*/) const { return {window}; }

  [[nodiscard]] static Saves saves(int /*input*/) { return Saves::input(0); }
  void derive(Backward& b) const;
};

/// x, g -> the gradient of x
struct MaxPool2dGradient {
  static constexpr std::string_view name = "max_pool2d's gradient";
  MaxPool2d pool;

  [[nodiscard]] static Layout infer(Inputs in) { return dense_like(in[0], in[0].dtype); }
  [[nodiscard]] kernel::MaxPool2dGradient kernel(Inputs /*in*/) const { return {pool.window}; }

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

}  // namespace

Tensor max_pool2d(Tensor x, Size2d kernel_size, const MaxPool2dOptions& options) {
  require_images(MaxPool2d::name, impl(x, MaxPool2d::name).shape);
  const Size2d stride = options.stride == detail::same_as_kernel ? kernel_size : options.stride;
  const MaxPool2d op{{kernel_size, stride, options.padding, options.dilation}, options.ceil_mode};
  return x.dim() == 3 ? apply(op, x.unsqueeze(0)).squeeze(0) : apply(op, std::move(x));
}

}  // namespace weft
