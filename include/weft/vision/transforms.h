#pragma once

#include <cstdint>

#include "weft/core/tensor.h"

// These take [..., H, W] on any device.
namespace weft::vision {

enum class Interpolation : uint8_t { bilinear, bicubic };

struct ResizeOptions {
  detail::ByName _{};
  Interpolation interpolation = Interpolation::bilinear;
};

/// Resamples uint8 or floating-point images, with antialiasing. In uint8 the result is Pillow's.
[[nodiscard]] WEFT_API Tensor resize(const Tensor& image, Size2d size,
                                     const ResizeOptions& options = {});
/// The same, keeping the proportions. The longer side is rounded down, as in torchvision.
[[nodiscard]] WEFT_API Tensor resize(const Tensor& image, int64_t shorter_side,
                                     const ResizeOptions& options = {});

/// A view of the middle of `image`; or a copy with zeros around it, if it is smaller than `size`.
[[nodiscard]] WEFT_API Tensor center_crop(const Tensor& image, Size2d size);

}  // namespace weft::vision
