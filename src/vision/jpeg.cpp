#include <array>
#include <csetjmp>
#include <cstdio>

// They need <cstdio> first, and come in this order.
// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include "core/fail.h"
#include "vision/decoders.h"
#include "weft/ops/creation.h"

namespace weft::vision {
namespace {

/// Each scan of a progressive file visits the whole image. Encoders write about ten.
constexpr int max_scans = 500;
constexpr int64_t max_unbacked_pixels = 1 << 24;

/// The inks are stored inverted, as Adobe's programs began doing.
Tensor rgb_from_cmyk(const Tensor& inks) {
  Tensor pixels = empty({inks.size(0), inks.size(1), 3}, {.dtype = uint8});
  const uint8_t* from = inks.data<uint8_t>();
  uint8_t* to = pixels.data<uint8_t>();
  for (const uint8_t* const end = from + inks.numel(); from != end; from += 4) {
    for (int channel = 0; channel < 3; ++channel) *to++ = ((from[channel] * from[3]) + 127) / 255;
  }
  return pixels;
}

class JpegDecoder {
 public:
  explicit JpegDecoder(const Encoded& file) : file_(&file) {
    jpeg_.client_data = this;
    jpeg_.err = jpeg_std_error(&errors_);
    errors_.error_exit = on_error;
    errors_.emit_message = on_message;
    progress_.progress_monitor = on_progress;
  }
  ~JpegDecoder() { jpeg_destroy_decompress(&jpeg_); }
  JpegDecoder(const JpegDecoder&) = delete;
  JpegDecoder& operator=(const JpegDecoder&) = delete;

  Tensor decode() {
    guarded([&] {
      jpeg_create_decompress(&jpeg_);
      jpeg_.progress = &progress_;
      jpeg_mem_src(&jpeg_, reinterpret_cast<const uint8_t*>(file_->bytes.data()),
                   file_->bytes.size());
      jpeg_read_header(&jpeg_, TRUE);
      may_lack_end_marker_ = jpeg_has_multiple_scans(&jpeg_) == FALSE && jpeg_.arith_code == FALSE;
    });
    const int64_t height = jpeg_.image_height;
    const int64_t width = jpeg_.image_width;
    // A Huffman code takes at least one bit for each block of pixels. An arithmetic code may take
    // none, and never runs out, so only a small image is let off.
    const bool is_let_off = jpeg_.arith_code == TRUE && height * width <= max_unbacked_pixels;
    const int64_t least_bits = is_let_off ? 0 : height * width / DCTSIZE2;
    file_->check_claim(height, width, least_bits / 8);
    if (jpeg_.out_color_space == JCS_UNKNOWN) {
      file_->refuse(text("has {} channels, and is not grey, RGB or CMYK", jpeg_.num_components));
    }

    guarded([&] { jpeg_start_decompress(&jpeg_); });
    const Shape shape{height, width, jpeg_.output_components};
    const Tensor pixels = read_pixels(shape, [&](uint8_t* first, int64_t stride) {
      guarded([&] {
        while (jpeg_.output_scanline < height) {
          uint8_t* row = first + (jpeg_.output_scanline * stride);
          jpeg_read_scanlines(&jpeg_, &row, 1);
        }
      });
    });
    return jpeg_.out_color_space == JCS_CMYK ? rgb_from_cmyk(pixels) : pixels;
  }

 private:
  /// libjpeg leaves `calls` by longjmp, so they may hold nothing that has a destructor.
  template <class Calls>
  void guarded(const Calls& calls) {
    if (setjmp(jump_) != 0) refuse();
    calls();
  }

  [[noreturn]] void refuse() {
    if (ran_out_) file_->refuse("is truncated");
    if (jpeg_.input_scan_number > max_scans) {
      file_->refuse(text("has more scans than the limit of {}", max_scans));
    }
    std::array<char, JMSG_LENGTH_MAX> message{};
    errors_.format_message(reinterpret_cast<j_common_ptr>(&jpeg_), message.data());
    file_->refuse(text("cannot be decoded: {}", message.data()));
  }

  static JpegDecoder& self(j_common_ptr jpeg) {
    return *static_cast<JpegDecoder*>(jpeg->client_data);
  }

  [[noreturn]] static void on_error(j_common_ptr jpeg) { std::longjmp(self(jpeg).jump_, 1); }

  /// libjpeg only warns where it makes pixels up. Its other warnings are harmless.
  static void on_message(j_common_ptr jpeg, int /*level*/) {
    const int code = jpeg->err->msg_code;
    if (code == JWRN_JPEG_EOF) {
      self(jpeg).ran_out_ = true;
      if (!self(jpeg).may_lack_end_marker_) on_error(jpeg);
    }
    if (code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE || code == JWRN_MUST_RESYNC) {
      on_error(jpeg);
    }
  }

  static void on_progress(j_common_ptr jpeg) {
    if (self(jpeg).jpeg_.input_scan_number > max_scans) on_error(jpeg);
  }

  const Encoded* file_;
  jpeg_decompress_struct jpeg_{};
  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{};
  std::jmp_buf jump_{};
  /// Set if pixels that are missing would raise a warning of their own.
  bool may_lack_end_marker_ = false;
  bool ran_out_ = false;
};

}  // namespace

Tensor decode_jpeg(const Encoded& file) { return JpegDecoder(file).decode(); }

}  // namespace weft::vision
