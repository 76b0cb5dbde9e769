#pragma once

#include "core/blocks.h"
#include "core/dtype.h"
#include "core/layout.h"
#include "dispatch/staged.h"
#include "weft/core/scalar.h"

namespace weft::cpu {

/// Broadcasts and converts.
void copy(const View& from, const View& to);

void fill(const View& view, Scalar value);

/// `layout` at `data`.
[[nodiscard]] inline View view_of(void* data, const Layout& layout) {
  return {layout, static_cast<std::byte*>(data), Device::cpu()};
}

class StagingScratch : public Scratch<std::byte> {
 public:
  using Scratch::Scratch;

  static void copy(const View& from, const View& to) { cpu::copy(from, to); }
};

using StagedInput = staging::Input<StagingScratch>;
using StagedOutput = staging::Output<StagingScratch>;

/// The contiguous layout that a kernel computes on, for a view of any strides and dtype.
[[nodiscard]] inline Layout working_layout(const Layout& view) {
  return contiguous_layout(view.shape, compute_dtype(view.dtype));
}

/// The same for images, and for a convolution's weights.
[[nodiscard]] inline Layout image_layout(const Layout& view) {
  return channels_last_layout(view.shape, compute_dtype(view.dtype));
}

/// The first element of a view that may be absent.
template <class T>
[[nodiscard]] T* data_or_null(const View* view) {
  return view != nullptr ? view->as<T>() : nullptr;
}

/// `total` = the sum of `parts` over its first dimension, in an order that follows the shapes.
void sum_parts(const View& parts, const View& total);

}  // namespace weft::cpu
