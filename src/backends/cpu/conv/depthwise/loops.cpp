#include "backends/cpu/conv/depthwise/loops.h"

#include <algorithm>

#include "backends/cpu/prefetch.h"
#include "backends/cpu/simd/isa.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/conv/depthwise/loops.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/lanes.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

/// These many pixels share each load of the weights.
template <class T, int Pixels>
HWY_INLINE void weigh_pixels(const DepthwiseRun& run, const T* source, const T* weights,
                             const T* bias, T* target) {
  using V = Lanes<T>;
  const int64_t source_step = run.source_step;
  const int64_t target_step = run.target_step;
  for_each_vector<T>(run.channels, [=, taps = run.taps](int64_t c, int64_t n) {
    // The last tap is the one that meets new memory, in steps that the hardware does not follow.
    if (Pixels > 1 && c * sizeof(T) % 64 == 0 && !taps.empty()) {
#pragma GCC unroll 6
      for (int i = Pixels; i < 2 * Pixels; ++i) {
        prefetch(source, taps.back().source + i * source_step + c);
        prefetch(target, i * target_step + c);
      }
    }
    V sums[Pixels];
    for (V& sum : sums) sum = bias != nullptr ? V::load(bias + c, n) : V(0);
    for (const DepthwiseTap& tap : taps) {
      const V weight = V::load(weights + tap.weights + c, n);
      const T* const first = source + tap.source + c;
#pragma GCC unroll 6
      for (int i = 0; i < Pixels; ++i) {
        sums[i] = fma(V::load(first + i * source_step, n), weight, sums[i]);
      }
    }
#pragma GCC unroll 6
    for (int i = 0; i < Pixels; ++i) sums[i].store(target + i * target_step + c, n);
  });
}

template <class T>
HWY_FLATTEN void weigh(const DepthwiseRun& run, const T* source, const T* weights, const T* bias,
                       T* target) {
  constexpr int together = 6;
  int64_t i = 0;
  for (; i + together <= run.pixels; i += together) {
    weigh_pixels<T, together>(run, source + i * run.source_step, weights, bias,
                              target + i * run.target_step);
  }
  for (; i < run.pixels; ++i) {
    weigh_pixels<T, 1>(run, source + i * run.source_step, weights, bias,
                       target + i * run.target_step);
  }
}

template <class T>
HWY_FLATTEN void correlate(const DepthwiseRun& run, const T* source, const T* target, T* weights) {
  using V = Lanes<T>;
  // So few pixels stay in L1 from one tap to the next.
  constexpr int64_t together = 8;
  const int64_t source_step = run.source_step;
  const int64_t target_step = run.target_step;
  for (int64_t first = 0; first < run.pixels; first += together) {
    const int64_t end = std::min(first + together, run.pixels);
    for (const DepthwiseTap tap : run.taps) {
      for_each_vector<T>(run.channels, [=](int64_t c, int64_t n) {
        V sum = 0;
        for (int64_t i = first; i < end; ++i) {
          sum = fma(V::load(source + tap.source + i * source_step + c, n),
                    V::load(target + i * target_step + c, n), sum);
        }
        T* const total = weights + tap.weights + c;
        (V::load(total, n) + sum).store(total, n);
      });
    }
  }
}

template <class T>
DepthwiseLoops<T> depthwise_loops() {
  return {weigh<T>, correlate<T>};
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu {

template <class T>
DepthwiseLoops<T> DepthwiseLoops<T>::active() {
  return WEFT_FOR_ACTIVE_ISA(depthwise_loops<T>)();
}

template struct DepthwiseLoops<float>;
template struct DepthwiseLoops<double>;

}  // namespace weft::cpu
#endif
