#pragma once

#include "backends/cpu/conv/geometry.h"

// At stride 1, a convolution's gradients are also those of its mirror image, which takes `g` to `x`
// through kernels that are transposed and turned by half a circle. That puts the channels in the
// lanes, where few filters would leave them empty. The operands are as the direct method's.
//
// It multiplies by zeros around `g` that the definition lacks. So each function returns false if
// they may have met a NaN or an infinity.
namespace weft::cpu::mirrored {

[[nodiscard]] bool pays(const ConvGeometry& conv);
[[nodiscard]] bool input_gradient(const ConvGeometry& conv, const View& g, const View& weight,
                                  const View& dx);
[[nodiscard]] bool weight_gradient(const ConvGeometry& conv, const View& g, const View& x,
                                   const View& dw);

}  // namespace weft::cpu::mirrored
