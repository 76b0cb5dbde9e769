#include "monitor/png.h"

#include <zlib.h>

#include <vector>

#include "core/fail.h"
#include "weft/ops/shape.h"

namespace weft::monitor {
namespace {

std::string big_endian(uint64_t value) {
  std::string bytes;
  for (const int shift : {24, 16, 8, 0}) bytes += static_cast<char>(value >> shift);
  return bytes;
}

std::string png_chunk(const char* type, const std::string& data) {
  const std::string body = type + data;
  return big_endian(data.size()) + body +
         big_endian(crc32_z(0, reinterpret_cast<const Bytef*>(body.data()), body.size()));
}

std::string deflated(const std::vector<uint8_t>& bytes) {
  uLongf size = compressBound(bytes.size());
  std::string packed(size, '\0');
  if (compress(reinterpret_cast<Bytef*>(packed.data()), &size, bytes.data(), bytes.size()) !=
      Z_OK) {
    fail<OutOfMemory>("add_image: no memory to compress the image");
  }
  packed.resize(size);
  return packed;
}

}  // namespace

std::string encode_png(const Tensor& pixels) {
  constexpr char bit_depth = 8;
  constexpr char has_color = 2;
  constexpr char has_alpha = 4;
  const int64_t channels = pixels.size(2);
  const auto color_type =
      static_cast<char>((channels >= 3 ? has_color : 0) | (channels == 4 ? has_alpha : 0));
  const std::string header = big_endian(pixels.size(1)) + big_endian(pixels.size(0)) +
                             std::string{bit_depth, color_type, 0, 0, 0};
  // The zero before each row says that it is not filtered.
  const Tensor rows = pad(pixels.flatten(1), {1, 0});
  return "\x89PNG\r\n\x1a\n" + png_chunk("IHDR", header) +
         png_chunk("IDAT", deflated(rows.to_vector<uint8_t>())) + png_chunk("IEND", "");
}

}  // namespace weft::monitor
