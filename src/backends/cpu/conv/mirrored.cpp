#include "backends/cpu/conv/mirrored.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "backends/cpu/conv/direct/direct.h"
#include "backends/cpu/copy.h"
#include "dispatch/flipped.h"

namespace weft::cpu::mirrored {
namespace {

Size2d padding_of_mirror(const kernel::Window& window) {
  return {(window.size.height - 1) * window.dilation.height - window.padding.height,
          (window.size.width - 1) * window.dilation.width - window.padding.width};
}

ConvGeometry mirror_of(const ConvGeometry& conv, const View& g, const View& x) {
  kernel::Window window = conv.window;
  window.padding = padding_of_mirror(window);
  return ConvGeometry({window, 1}, g.shape, x.shape).with_signal_on_end();
}

/// From a convolution's weights to its mirror image's, or back.
View mirror_of(View weight) {
  std::swap(weight.shape[0], weight.shape[1]);
  std::swap(weight.strides[0], weight.strides[1]);
  return flipped({0b1100}, weight);
}

/// Of a dense view in a compute dtype.
bool is_finite(const View& view) {
  return visit_float_dtype(view.dtype, [&]<class T>() {
    return std::ranges::all_of(std::span(view.as<T>(), view.numel()),
                               [](T value) { return std::isfinite(value); });
  });
}

}  // namespace

bool pays(const ConvGeometry& conv) {
  const Size2d padding = padding_of_mirror(conv.window);
  if (conv.groups != 1 || conv.window.stride != Size2d(1) || padding.height < 0 ||
      padding.width < 0 || conv.channels < std::max<int64_t>(2 * conv.filters, 8)) {
    return false;
  }
  // It gains up to twofold with one filter and little with twelve, but works at every pixel of `x`.
  return conv.filters <= 12 && (conv.filters + 12) * conv.in.height * conv.in.width <=
                                   24 * conv.out.height * conv.out.width;
}

bool input_gradient(const ConvGeometry& conv, const View& g, const View& weight, const View& dx) {
  const View mirror = mirror_of(weight);
  const Scratch<std::byte> space(weight.numel() * element_size(dx.dtype));
  const View kernels = view_of(space.data(), image_layout(mirror));
  copy(mirror, kernels);
  if (!is_finite(kernels)) return false;
  direct::convolve(mirror_of(conv, g, dx), g, kernels, nullptr, dx);
  return true;
}

bool weight_gradient(const ConvGeometry& conv, const View& g, const View& x, const View& dw) {
  const Scratch<std::byte> space(dw.numel() * element_size(dw.dtype));
  const View kernels = view_of(space.data(), working_layout(mirror_of(dw)));
  direct::weight_gradient(mirror_of(conv, g, x), x, g, kernels);
  copy(mirror_of(kernels), dw);
  return is_finite(dw);
}

}  // namespace weft::cpu::mirrored
