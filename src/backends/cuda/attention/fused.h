#pragma once

#include "backends/cuda/gpu.h"
#include "dispatch/backend.h"

// Attention whose scores never leave the chip. The views are those of the two kernels' contracts.
namespace weft::cuda {

/// It takes float32 heads of up to 64 features, without dropout.
[[nodiscard]] bool suits_fused(const kernel::Attention& op, const View& q, const View& v);

void attend_fused(Gpu& gpu, const kernel::Attention& op, Views in, Views out);
void differentiate_fused(Gpu& gpu, const kernel::Attention& op, Views in, Views out);

}  // namespace weft::cuda
