#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/function_ref.h"
#include "weft/core/tensor.h"

namespace weft::vision {

/// The bytes of an image file.
struct Encoded {
  /// Throws "subject cause".
  [[noreturn]] void refuse(const std::string& cause) const;
  /// Throws if a header's claim is past the limit, or needs more than the file's size even at the
  /// format's best compression, which is `least_bytes`.
  void check_claim(int64_t height, int64_t width, int64_t least_bytes) const;

  std::string_view bytes;
  std::string subject;  ///< Such as "read_image: cat.png".
};

/// The uint8 [H, W, C] that `read_rows` writes, given the first row and the distance between rows.
/// It throws `OutOfMemory` only if the file holds them all.
[[nodiscard]] Tensor read_pixels(const Shape& shape,
                                 FunctionRef<void(uint8_t* first, int64_t stride)> read_rows);

// Both return uint8 [H, W, C]: grey or RGB, and then alpha if there is any.
[[nodiscard]] Tensor decode_png(const Encoded& file);
[[nodiscard]] Tensor decode_jpeg(const Encoded& file);

}  // namespace weft::vision
