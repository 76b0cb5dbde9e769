#pragma once

#include "backends/cpu/conv/geometry.h"

// With fewer filters than lanes, the usual product leaves lanes idle and loads once per
// multiply-add. This forward kernel puts neighbouring pixels in the lanes instead. Its sums run in
// the same order, so it gives the same bits.
namespace weft::cpu {

/// Whether the kernel applies, and would do less work with vectors of this many lanes.
[[nodiscard]] bool has_few_filters(const ConvGeometry& conv, int64_t lanes);

/// All are dense and channels-last. `bias` may be null.
template <class T>
void convolve_few_filters(const ConvGeometry& conv, const T* x, const T* weight, const T* bias,
                          T* y);

}  // namespace weft::cpu
