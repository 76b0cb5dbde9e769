#pragma once

#include "backends/cuda/gpu.h"
#include "dispatch/backend.h"

// Attention whose scores never leave the chip. The views are those of the two kernels' contracts.
namespace weft::cuda {

/// They take float32 heads of up to 64 features, without dropout. Both methods leave the same
/// totals, so each direction chooses for itself.
[[nodiscard]] bool suits_fused(const kernel::Attention& op, const View& q, const View& v,
                               bool backward);

void attend_fused(Gpu& gpu, const kernel::Attention& op, Views in, Views out);
void differentiate_fused(Gpu& gpu, const kernel::Attention& op, Views in, Views out);

}  // namespace weft::cuda
