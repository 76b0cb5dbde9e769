// Kernels are transposed through L1 a few inputs at a time, so that outputs lie in the lanes.
#if defined(WEFT_WINOGRAD_STAGING_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_WINOGRAD_STAGING_H
#undef WEFT_WINOGRAD_STAGING_H
#else
#define WEFT_WINOGRAD_STAGING_H
#endif

#include "backends/cpu/conv/winograd/transforms.h"
#include "backends/cpu/simd/transpose.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

/// Fills `staged` [inputs, taps, width]. The taps keep their order, flipped or not.
HWY_INLINE void stage_kernels(winograd::Kernels kernels, int64_t inputs, int64_t outputs,
                              int64_t width, float* staged) {
  using winograd::taps;
  if (kernels.input_step == taps) {
    return transpose(kernels.data, kernels.output_step, outputs, inputs * taps, staged, width);
  }
  for (int64_t i = 0; i < inputs; ++i) {
    transpose(kernels.from(i, 0).data, taps, outputs, taps, staged + i * taps * width, width);
  }
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
