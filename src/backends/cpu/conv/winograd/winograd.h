#pragma once

#include "backends/cpu/conv/geometry.h"

// 3x3 convolutions in a quarter of the multiplications. The views are as in direct.h. The
// transforms mix neighbouring pixels, and so would spread a NaN or an infinity: each function
// returns false if it met one, and the direct method then starts again.
namespace weft::cpu::winograd {

/// Whether the method applies, and is the faster one. It depends on the shapes alone.
[[nodiscard]] bool pays(const ConvGeometry& conv, DType dtype);

[[nodiscard]] bool convolve(const ConvGeometry& conv, const View& x, const View& weight,
                            const View* bias, const View& y);
[[nodiscard]] bool input_gradient(const ConvGeometry& conv, const View& g, const View& weight,
                                  const View& dx);
[[nodiscard]] bool weight_gradient(const ConvGeometry& conv, const View& g, const View& x,
                                   const View& dw);

}  // namespace weft::cpu::winograd
