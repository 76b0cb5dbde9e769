#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "weft/core/tensor.h"

namespace weft::vision {

/// The channels that an image is given, whatever its file holds.
enum class ImageMode : uint8_t {
  rgb,
  rgba,
  gray,
  unchanged,  ///< Grey or RGB, with alpha if the file has any. A palette and CMYK become RGB.
};

struct ReadImageOptions {
  detail::ByName _{};
  ImageMode mode = ImageMode::rgb;
};

/// Reads a PNG or JPEG file, whatever its name, as uint8 [C, H, W] on the CPU. The pixels are those
/// of Pillow's `Image.open(path).convert(mode)`, so an EXIF orientation is not applied.
[[nodiscard]] WEFT_API Tensor read_image(const std::string& path,
                                         const ReadImageOptions& options = {});

/// The same for a file's bytes.
[[nodiscard]] WEFT_API Tensor decode_image(std::span<const std::byte> bytes,
                                           const ReadImageOptions& options = {});

}  // namespace weft::vision
