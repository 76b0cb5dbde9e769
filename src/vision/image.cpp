#include "weft/vision/image.h"

#include <algorithm>

#include "core/fail.h"
#include "io/diagnose.h"
#include "io/file.h"
#include "vision/decoders.h"
#include "weft/ops/creation.h"

namespace weft::vision {
namespace {

constexpr int64_t max_pixels = int64_t{1} << 28;
/// libpng's own default. It sets aside whole rows before it reads any.
constexpr int64_t max_side = 1'000'000;

using Decoder = Tensor (*)(const Encoded&);

/// What an image in some other format is, or else empty.
std::string_view other_format(std::string_view start) {
  const auto has = [&](size_t at, std::string_view mark) {
    return start.size() >= at && start.substr(at).starts_with(mark);
  };
  if (has(0, "GIF8")) return "GIF";
  if (has(0, "RIFF") && has(8, "WEBP")) return "WebP";
  if (has(4, "ftyp")) return "HEIF or AVIF";
  if (has(0, "II*") || has(0, std::string_view("MM\0*", 4))) return "TIFF";
  return has(0, "BM") ? "BMP" : "";
}

/// Looks only at the first bytes.
Decoder decoder_for(const Encoded& file) {
  if (file.bytes.starts_with("\x89PNG")) return decode_png;
  if (file.bytes.starts_with("\xff\xd8\xff")) return decode_jpeg;

  if (file.bytes.empty()) file.refuse("is empty");
  if (const std::string_view format = other_format(file.bytes); !format.empty()) {
    file.refuse(text("is a {} image; convert it to PNG or JPEG", format));
  }
  const std::string_view kind = io::foreign_kind(file.bytes.substr(0, io::telltale_bytes));
  file.refuse(text("is not a PNG or JPEG image{}{}", kind.empty() ? "" : " but ", kind));
}

int64_t channels_of(ImageMode mode, int64_t stored) {
  if (mode == ImageMode::unchanged) return stored;
  if (mode == ImageMode::gray) return 1;
  return mode == ImageMode::rgb ? 3 : 4;
}

/// From [H, W, C] as it was decoded, to [C, H, W] in `mode`.
Tensor planes_of(const Tensor& pixels, ImageMode mode) {
  const int64_t stored = pixels.size(2);
  const int64_t channels = channels_of(mode, stored);
  const int64_t count = pixels.size(0) * pixels.size(1);
  const uint8_t* const from = pixels.data<uint8_t>();
  Tensor planes = empty({channels, pixels.size(0), pixels.size(1)}, {.dtype = uint8});

  for (int64_t channel = 0; channel < channels; ++channel) {
    uint8_t* const plane = planes.data<uint8_t>() + (channel * count);
    const bool is_alpha = channels % 2 == 0 && channel == channels - 1;
    if (is_alpha && stored % 2 != 0) {
      std::fill_n(plane, count, 255);
    } else if (channels == 1 && stored >= 3) {
      // The luma of ITU-R 601, in 16 fractional bits.
      for (int64_t i = 0; i < count; ++i) {
        const uint8_t* const rgb = from + (i * stored);
        plane[i] = ((19595 * rgb[0]) + (38470 * rgb[1]) + (7471 * rgb[2]) + 32768) >> 16;
      }
    } else {
      const int64_t color = stored >= 3 ? channel : 0;
      const uint8_t* const first = from + (is_alpha ? stored - 1 : color);
      for (int64_t i = 0; i < count; ++i) plane[i] = first[i * stored];
    }
  }
  return planes;
}

Tensor decode(const Encoded& file, const ReadImageOptions& options) {
  const DeviceScope on_cpu(Device::cpu());
  return planes_of(decoder_for(file)(file), options.mode);
}

}  // namespace

void Encoded::refuse(const std::string& cause) const { fail<IoError>("{} {}", subject, cause); }

void Encoded::check_claim(int64_t height, int64_t width, int64_t least_bytes) const {
  if (std::max(height, width) > max_side) {
    refuse(text("claims {} by {} pixels, past the limit of {} a side", height, width, max_side));
  }
  if (height * width > max_pixels) {
    refuse(text("claims {} by {} pixels, past the limit of {}", height, width, max_pixels));
  }
  if (least_bytes > std::ssize(bytes)) {
    refuse(text("is truncated: {} bytes cannot hold {} by {} pixels", bytes.size(), height, width));
  }
}

Tensor read_pixels(const Shape& shape, FunctionRef<void(uint8_t*, int64_t)> read_rows) {
  Tensor pixels;
  try {
    pixels = empty(shape, {.dtype = uint8});
  } catch (const OutOfMemory&) {
    // More memory is no remedy for a damaged file, so it is decoded without being kept.
    Tensor row = empty({shape[1], shape[2]}, {.dtype = uint8});
    read_rows(row.data<uint8_t>(), 0);
    throw;
  }
  read_rows(pixels.data<uint8_t>(), pixels.strides()[0]);
  return pixels;
}

Tensor read_image(const std::string& path, const ReadImageOptions& options) {
  const io::InputFile file(path, "read_image");
  const std::string subject = "read_image: " + path;
  // A large file of another kind is refused before it is read.
  decoder_for({.bytes = file.start(io::telltale_bytes), .subject = subject});
  return decode({.bytes = file.start(file.size()), .subject = subject}, options);
}

Tensor decode_image(std::span<const std::byte> bytes, const ReadImageOptions& options) {
  return decode({.bytes = {reinterpret_cast<const char*>(bytes.data()), bytes.size()},
                 .subject = "decode_image: the data"},
                options);
}

}  // namespace weft::vision
