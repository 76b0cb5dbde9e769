#pragma once

#include "backends/cuda/gpu.h"
#include "dispatch/staged.h"
#include "weft/core/scalar.h"

namespace weft::cuda {

/// Broadcasts and converts. The strides of `from` may be negative.
void copy(Gpu& gpu, const View& from, const View& to);

void fill(Gpu& gpu, const View& view, Scalar value);

/// The same elements as integers, which keep every bit of a NaN on their way through a kernel.
[[nodiscard]] View as_bits(View view);

class Stage : public Scratch<std::byte> {
 public:
  using Scratch::Scratch;

  void copy(const View& from, const View& to) const { cuda::copy(gpu(), from, to); }
};

using StagedInput = staging::Input<Stage, Gpu&>;
using StagedOutput = staging::Output<Stage, Gpu&>;

}  // namespace weft::cuda
