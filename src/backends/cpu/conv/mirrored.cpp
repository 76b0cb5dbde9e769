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

Size2d mirror_padding(const kernel::Window& window) {
  return {(window.size.height - 1) * window.dilation.height - window.padding.height,
          (window.size.width - 1) * window.dilation.width - window.padding.width};
}

bool has_mirror(const ConvGeometry& conv) {
  const kernel::Window& window = conv.window;
  const Size2d padding = mirror_padding(window);
  // A window that steps over the whole image would hide its element of `g`, even a NaN.
  const bool meets_image =
      window.dilation.height <= conv.in.height && window.dilation.width <= conv.in.width;
  return conv.groups == 1 && window.stride == Size2d(1) && padding.height >= 0 &&
         padding.width >= 0 && meets_image;
}

ConvGeometry mirror_geometry(const ConvGeometry& conv, const View& g, const View& x) {
  kernel::Window window = conv.window;
  window.padding = mirror_padding(window);
  return ConvGeometry({window, 1}, g.shape, x.shape).with_signal_on_end();
}

/// From a convolution's weights to its mirror image's, or back.
View mirror_weights(View weight) {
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
  constexpr int64_t most_filters = 12;
  if (!has_mirror(conv) || conv.filters > most_filters ||
      conv.channels < std::max<int64_t>(2 * conv.filters, 8)) {
    return false;
  }
  // The mirror image works at each pixel of `x`, and the direct method at each of `g`. A pixel
  // costs the first half as much with very few filters, and about the same with the most.
  return (conv.filters + most_filters) * conv.in.height * conv.in.width <=
         2 * most_filters * conv.out.height * conv.out.width;
}

bool input_gradient(const ConvGeometry& conv, const View& g, const View& weight, const View& dx) {
  const View mirror = mirror_weights(weight);
  const Scratch<std::byte> space(weight.numel() * element_size(dx.dtype));
  const View kernels = view_of(space.data(), image_layout(mirror));
  copy(mirror, kernels);
  if (!is_finite(kernels)) return false;
  direct::convolve(mirror_geometry(conv, g, dx), g, kernels, nullptr, dx);
  return true;
}

bool weight_gradient(const ConvGeometry& conv, const View& g, const View& x, const View& dw) {
  const Scratch<std::byte> space(dw.numel() * element_size(dw.dtype));
  const View kernels = view_of(space.data(), working_layout(mirror_weights(dw)));
  direct::weight_gradient(mirror_geometry(conv, g, x), x, g, kernels);
  copy(mirror_weights(kernels), dw);
  return is_finite(dw);
}

}  // namespace weft::cpu::mirrored
