// The convolution kernels: each stages its images, and picks a method by the shapes.

#include <optional>

#include "backends/cpu/conv/depthwise/depthwise.h"
#include "backends/cpu/conv/direct/direct.h"
#include "backends/cpu/conv/mirrored.h"
#include "backends/cpu/conv/winograd/winograd.h"
#include "backends/cpu/copy.h"
#include "backends/cpu/kernels.h"

namespace weft::cpu {

void run(const kernel::Conv2d& op, Views in, Views out) {
  const ConvGeometry conv(op, in[0].shape, out[0].shape);
  const StagedInput x(in[0], image_layout(in[0]));
  const StagedOutput y(out[0], image_layout(out[0]));
  std::optional<StagedInput> staged_bias;
  if (in.optional(2) != nullptr) staged_bias.emplace(in[2], working_layout(in[2]));
  const View* const bias = staged_bias ? &staged_bias->view() : nullptr;

  if (depthwise::applies(conv)) {
    depthwise::convolve(conv, x.view(), in[1], bias, y.view());
  } else if (!winograd::pays(conv, out[0].dtype) ||
             !winograd::convolve(conv, x.view(), in[1], bias, y.view())) {
    direct::convolve(conv.with_signal_on_end(), x.view(), in[1], bias, y.view());
  }
  y.write_back();
}

void run(const kernel::Conv2dInputGradient& op, Views in, Views out) {
  const ConvGeometry conv(op, out[0].shape, in[0].shape);
  const StagedInput g(in[0], image_layout(in[0]));
  const StagedOutput dx(out[0], image_layout(out[0]));
  const auto by_shortcut = [&] {
    if (mirrored::pays(conv)) return mirrored::input_gradient(conv, g.view(), in[1], dx.view());
    return winograd::pays(conv, out[0].dtype) &&
           winograd::input_gradient(conv, g.view(), in[1], dx.view());
  };
  if (depthwise::applies(conv)) {
    depthwise::input_gradient(conv, g.view(), in[1], dx.view());
  } else if (!by_shortcut()) {
    direct::input_gradient(conv.with_signal_on_end(), g.view(), in[1], dx.view());
  }
  dx.write_back();
}

void run(const kernel::Conv2dWeightGradient& op, Views in, Views out) {
  if (in[0].numel() == 0) return fill(out[0], 0);
  const ConvGeometry conv(op, in[1].shape, in[0].shape);
  const StagedInput g(in[0], image_layout(in[0]));
  const StagedInput x(in[1], image_layout(in[1]));
  const StagedOutput dw(out[0], working_layout(out[0]));
  const auto by_shortcut = [&] {
    if (mirrored::pays(conv)) return mirrored::weight_gradient(conv, g.view(), x.view(), dw.view());
    return winograd::pays(conv, out[0].dtype) &&
           winograd::weight_gradient(conv, g.view(), x.view(), dw.view());
  };
  if (depthwise::applies(conv)) {
    depthwise::weight_gradient(conv, g.view(), x.view(), dw.view());
  } else if (!by_shortcut()) {
    direct::weight_gradient(conv.with_signal_on_end(), g.view(), x.view(), dw.view());
  }
  dw.write_back();
}

}  // namespace weft::cpu
