// Kernels are transposed through L1 a few inputs at a time, so that outputs lie in the lanes.
#if defined(WEFT_WINOGRAD_STAGING_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_WINOGRAD_STAGING_H
#undef WEFT_WINOGRAD_STAGING_H
#else
#define WEFT_WINOGRAD_STAGING_H
#endif

#include <algorithm>

#include "backends/cpu/conv/winograd/transforms.h"
#include "backends/cpu/prefetch.h"
#include "backends/cpu/simd/transpose.h"
#include "core/arithmetic.h"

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

/// Fetches the kernels of `inputs` by `outputs` in small shares. They lie in runs that are too
/// short for the hardware to see them coming.
class KernelFetcher {
 public:
  KernelFetcher(winograd::Kernels kernels, int64_t inputs, int64_t outputs, int64_t shares)
      : data_(kernels.data), run_step_(std::max(kernels.input_step, kernels.output_step)) {
    using winograd::taps;
    const bool runs_along_inputs = kernels.input_step == taps;
    run_length_ = taps * (runs_along_inputs ? inputs : outputs);
    // A run may reach into one more line.
    lines_left_ = (runs_along_inputs ? outputs : inputs) * (ceil_div(run_length_, line) + 1);
    share_lines_ = ceil_div(lines_left_, shares);
  }

  HWY_INLINE void fetch_share() {
    const int64_t lines = std::min(share_lines_, lines_left_);
    lines_left_ -= lines;
    for (int64_t i = 0; i < lines; ++i) {
      prefetch(data_, run_start_ + in_run_);
      const bool ends_run = in_run_ >= run_length_;
      run_start_ += ends_run ? run_step_ : 0;
      in_run_ = ends_run ? 0 : in_run_ + line;
    }
  }

 private:
  static constexpr int64_t line = 64 / sizeof(float);

  const float* data_;
  int64_t run_step_;
  int64_t run_length_;
  int64_t lines_left_;
  int64_t share_lines_;
  int64_t run_start_ = 0;
  int64_t in_run_ = 0;
};

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
