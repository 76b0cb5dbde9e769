#pragma once

#include "backends/cpu/conv/geometry.h"

// The general method, for any convolution. Images are dense and channels-last in the dtype that
// kernels compute in, and so is the bias, which may be null. Weights may be anything, and their
// gradient is contiguous in that dtype.
namespace weft::cpu::direct {

void convolve(const ConvGeometry& conv, const View& x, const View& weight, const View* bias,
              const View& y);
void input_gradient(const ConvGeometry& conv, const View& g, const View& weight, const View& dx);
void weight_gradient(const ConvGeometry& conv, const View& g, const View& x, const View& dw);

}  // namespace weft::cpu::direct
