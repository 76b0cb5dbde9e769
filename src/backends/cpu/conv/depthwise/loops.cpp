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

/// This many pixels share each load of the weights.
constexpr int together = 6;

/// A row of `Width` taps shares each load of a pixel.
template <class T, int Width>
HWY_INLINE void weigh_together(const DepthwiseRun& run, const T* source, const T* weights,
                               const T* bias, T* target) {
  using V = Lanes<T>;
  const int64_t source_step = run.source_step;
  const int64_t target_step = run.target_step;
  for_each_vector<T>(run.channels, [=, taps = run.taps](int64_t c, int64_t n) {
    // The last tap meets new memory in steps that the hardware does not follow. So the next pixels
    // are fetched meanwhile, in order.
    if (constexpr int64_t line = 64 / sizeof(T); c % line == 0 && !taps.empty()) {
#pragma GCC unroll 6
      for (int i = 0; i < together; ++i) {
        const int64_t at = c * together + i * line;
        prefetch<Into::l1>(source, taps.back().source + together * source_step + at);
        prefetch<Into::l1>(target, together * target_step + at);
      }
    }
    V sums[together];
    for (V& sum : sums) sum = bias != nullptr ? V::load(bias + c, n) : V(0);
    for (size_t tap = 0; tap < taps.size(); tap += Width) {
      V row[Width];
      for (int j = 0; j < Width; ++j) row[j] = V::load(weights + taps[tap + j].weights + c, n);
      const T* from = source + taps[tap].source + c;
#pragma GCC unroll 12
      for (int i = 0; i < together + Width - 1; ++i) {
        if (i > 0) from += source_step;
        // Hides the sum from the compiler, which would otherwise keep each multiple of the step.
        asm("" : "+r"(from));
        const V pixel = Width > 1 ? in_register(V::load(from, n)) : V::load(from, n);
#pragma GCC unroll 7
        for (int j = 0; j < Width; ++j) {
          if (j <= i && i - j < together) sums[i - j] = fma(pixel, row[j], sums[i - j]);
        }
      }
    }
#pragma GCC unroll 6
    for (int i = 0; i < together; ++i) sums[i].store(target + i * target_step + c, n);
  });
}

/// For a run of at least `together` pixels.
template <class T, int Width>
HWY_FLATTEN void weigh_long(const DepthwiseRun& run, const T* source, const T* weights,
                            const T* bias, T* target) {
  for (int64_t next = 0; next < run.pixels; next += together) {
    // The last group steps back to stay inside, and writes a few pixels again.
    const int64_t i = std::min(next, run.pixels - together);
    weigh_together<T, Width>(run, source + i * run.source_step, weights, bias,
                             target + i * run.target_step);
  }
}

/// One pixel at a time, as at an edge. Several vectors of channels go together instead, or each
/// multiply-add would wait for the one before.
template <class T>
HWY_FLATTEN void weigh_short(const DepthwiseRun& run, const T* source, const T* weights,
                             const T* bias, T* target) {
  using V = Lanes<T>;
  for (int64_t i = 0; i < run.pixels; ++i) {
    const T* const from = source + i * run.source_step;
    T* const to = target + i * run.target_step;
    for_each_four_vectors<T>(run.channels, [=, taps = run.taps]<int Vectors>(int64_t c, int64_t n) {
      V sums[Vectors];
      for (int j = 0; j < Vectors; ++j) {
        sums[j] = bias != nullptr ? V::load(bias + c + j * n, n) : V(0);
      }
      for (const DepthwiseTap& tap : taps) {
        for (int j = 0; j < Vectors; ++j) {
          sums[j] = fma(V::load(from + tap.source + c + j * n, n),
                        V::load(weights + tap.weights + c + j * n, n), sums[j]);
        }
      }
      for (int j = 0; j < Vectors; ++j) sums[j].store(to + c + j * n, n);
    });
  }
}

template <class T>
void weigh(const DepthwiseRun& run, const T* source, const T* weights, const T* bias, T* target) {
  if (run.pixels < together) return weigh_short(run, source, weights, bias, target);
  switch (run.row_taps) {
    case 3: return weigh_long<T, 3>(run, source, weights, bias, target);
    case 5: return weigh_long<T, 5>(run, source, weights, bias, target);
    case 7: return weigh_long<T, 7>(run, source, weights, bias, target);
    default: return weigh_long<T, 1>(run, source, weights, bias, target);
  }
}

template <class T>
HWY_FLATTEN void correlate(const DepthwiseRun& run, const T* source, const T* target, T* weights) {
  using V = Lanes<T>;
  // So few pixels stay in L1 from one tap to the next.
  constexpr int64_t stretch = 8;
  const int64_t source_step = run.source_step;
  const int64_t target_step = run.target_step;
  for (int64_t first = 0; first < run.pixels; first += stretch) {
    const int64_t end = std::min(first + stretch, run.pixels);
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
