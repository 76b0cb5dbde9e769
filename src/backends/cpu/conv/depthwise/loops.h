#pragma once

#include <cstdint>
#include <span>

namespace weft::cpu {

/// Where a tap's pixel lies from the first of the source, and its weights from the first of those.
struct DepthwiseTap {
  int64_t source;
  int64_t weights;
};

/// Evenly spaced pixels of a row that all have the same taps inside the source.
struct DepthwiseRun {
  std::span<const DepthwiseTap> taps;
  int64_t channels;
  int64_t pixels;
  int64_t source_step;
  int64_t target_step;
  /// The taps come in rows of this many, each `source_step` after the one before. It may be 1.
  int64_t row_taps;
};

/// The leaf loops under depthwise convolution. The lanes of a vector are channels.
template <class T>
struct DepthwiseLoops {
  /// Each pixel of `target` = `bias`, which may be null, plus the sum of its weighted taps.
  void (*weigh)(const DepthwiseRun& run, const T* source, const T* weights, const T* bias,
                T* target);
  /// Adds to each tap's `weights` the products of its pixels with those of `target`.
  void (*correlate)(const DepthwiseRun& run, const T* source, const T* target, T* weights);

  [[nodiscard]] static DepthwiseLoops active();
};

}  // namespace weft::cpu
