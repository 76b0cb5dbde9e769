#pragma once

#include <cstdint>
#include <string_view>

#include "dispatch/kernels/images.h"
#include "weft/core/tensor.h"

namespace weft {

/// `conv2d` of images, with no checks and no autocast.
[[nodiscard]] Tensor convolve(std::string_view op, const kernel::Conv2d& conv, Tensor x,
                              Tensor weight, Tensor bias = {});

/// What goes before and after the entries along one dimension.
struct Margin {
  int64_t before;
  int64_t after;
};

/// What a `padding`, which may be `Padding::same`, comes to for a kernel of `size`.
[[nodiscard]] Margin margin_for(int64_t padding, int64_t size, int64_t dilation);

}  // namespace weft
