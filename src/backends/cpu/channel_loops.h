#pragma once

#include <cstdint>

namespace weft::cpu {

/// Part of a contiguous [rows, channels, length] tensor. With a `length` of 1, as in channels-last
/// images, the lanes of a vector are channels; otherwise they run along one channel.
struct ChannelBlock {
  int64_t rows;
  int64_t channels;
  int64_t length;
  int64_t row_step;
};

/// The leaf loops under batch norm. `x`, `g` and `y` point to the block's first element, and the
/// other arguments to one value per channel.
template <class T>
struct ChannelLoops {
  /// The sums of `x - origin`.
  void (*sum)(ChannelBlock block, const T* x, const T* origin, T* totals);
  /// The sums of `(x - mean)^2`.
  void (*sum_squares)(ChannelBlock block, const T* x, const T* mean, T* totals);
  /// The sums of `g * (x - mean)`.
  void (*sum_products)(ChannelBlock block, const T* g, const T* x, const T* mean, T* totals);
  /// `y = (x - mean) * scale + shift + g * weight`, where `g` may be null.
  void (*rescale)(ChannelBlock block, const T* x, const T* mean, const T* scale, const T* shift,
                  const T* g, const T* weight, T* y);

  [[nodiscard]] static ChannelLoops active();
};

}  // namespace weft::cpu
