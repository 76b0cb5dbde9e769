#pragma once

#include "backends/cuda/conv/convolution.h"
#include "backends/cuda/device/offsets.h"

namespace weft::cuda {

/// How windows lie along the height or the width. A pixel of `y` gathers from those of `x`, unless
/// `x` is the unknown: then it gathers from the pixels of `y` that it went into.
template <class Integer>
class Direction {
 public:
  Direction(const Convolution& convolution, int64_t Size2d::* side) {
    const auto& [size, stride, padding, dilation] = convolution.window;
    const int dim = side == &Size2d::height ? 2 : 3;
    const bool backwards = convolution.unknown == Unknown::x;
    pixels = DivisorOf<Integer>((backwards ? convolution.x : convolution.y).shape[dim]);
    taps = DivisorOf<Integer>(size.*side);
    source_size = static_cast<Integer>((backwards ? convolution.y : convolution.x).shape[dim]);
    by_pixel_ = static_cast<Integer>(backwards ? 1 : stride.*side);
    by_tap_ = static_cast<Integer>(backwards ? -(dilation.*side) : dilation.*side);
    origin_ = static_cast<Integer>(backwards ? padding.*side : -(padding.*side));
    spacing_ = DivisorOf<Integer>(backwards ? stride.*side : 1);
  }

  /// Where a tap lies in the source, or -1 if it lies in the padding or between strides. Only the
  /// way back through a stride has to be `spaced`.
  [[nodiscard]] __device__ Integer source_of(Integer pixel, Integer tap, bool spaced) const {
    Integer at = pixel * by_pixel_ + tap * by_tap_ + origin_;
    if (spaced && at >= 0) {
      const auto [steps, rest] = spacing_.divide(at);
      at = rest == 0 ? steps : -1;
    }
    using Unsigned = std::make_unsigned_t<Integer>;
    return static_cast<Unsigned>(at) < static_cast<Unsigned>(source_size) ? at : -1;
  }

  DivisorOf<Integer> pixels;
  DivisorOf<Integer> taps;
  Integer source_size = 0;

 private:
  Integer by_pixel_ = 0;
  Integer by_tap_ = 0;
  Integer origin_ = 0;
  DivisorOf<Integer> spacing_;
};

}  // namespace weft::cuda
