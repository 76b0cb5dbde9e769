#pragma once

#include "backends/cpu/conv/geometry.h"

// Convolutions in which each channel has one filter of its own. The views are as in direct.h.
namespace weft::cpu::depthwise {

[[nodiscard]] inline bool applies(const ConvGeometry& conv) {
  return conv.groups > 1 && conv.group_channels == 1 && conv.group_filters == 1;
}

void convolve(const ConvGeometry& conv, const View& x, const View& weight, const View* bias,
              const View& y);
void input_gradient(const ConvGeometry& conv, const View& g, const View& weight, const View& dx);
void weight_gradient(const ConvGeometry& conv, const View& g, const View& x, const View& dw);

}  // namespace weft::cpu::depthwise
