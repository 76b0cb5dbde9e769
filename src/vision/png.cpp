#include <png.h>

#include <array>
#include <csetjmp>
#include <cstdio>
#include <cstring>

#include "core/fail.h"
#include "io/limits.h"
#include "vision/decoders.h"

namespace weft::vision {
namespace {

class PngDecoder {
 public:
  explicit PngDecoder(const Encoded& file)
      : file_(&file),
        unread_(file.bytes),
        png_(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, on_error, on_warning)),
        info_(png_create_info_struct(png_)) {}
  ~PngDecoder() { png_destroy_read_struct(&png_, &info_, nullptr); }
  PngDecoder(const PngDecoder&) = delete;
  PngDecoder& operator=(const PngDecoder&) = delete;

  Tensor decode() {
    if (info_ == nullptr) fail<OutOfMemory>("{}: no memory to decode it", file_->subject);
    guarded([&] {
      png_set_read_fn(png_, this, on_read);
      png_set_user_limits(png_, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
      // Of the optional chunks only transparency is wanted, which this leaves in.
      png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
      png_read_info(png_, info_);
    });
    const int64_t height = png_get_image_height(png_, info_);
    const int64_t width = png_get_image_width(png_, info_);
    const auto row_bytes = static_cast<int64_t>(png_get_rowbytes(png_, info_));
    file_->check_claim(height, width,
                       static_cast<int64_t>(1.0 * height * row_bytes / io::max_deflate_ratio));

    int passes = 1;
    guarded([&] {
      png_set_expand(png_);
      png_set_strip_16(png_);
      passes = png_set_interlace_handling(png_);
      png_read_update_info(png_, info_);
    });
    const int64_t channels = png_get_channels(png_, info_);
    return read_pixels({height, width, channels}, [&](uint8_t* first, int64_t stride) {
      guarded([&] {
        for (int pass = 0; pass < passes; ++pass) {
          for (int64_t row = 0; row < height; ++row) {
            png_read_row(png_, first + (row * stride), nullptr);
          }
        }
      });
    });
  }

 private:
  /// libpng leaves `calls` by longjmp, so they may hold nothing that has a destructor.
  template <class Calls>
  void guarded(const Calls& calls) {
    if (setjmp(png_jmpbuf(png_)) != 0) {
      file_->refuse(truncated_ ? "is truncated" : text("is corrupt: {}", message_.data()));
    }
    calls();
  }

  static void on_read(png_structp png, png_bytep destination, size_t count) {
    PngDecoder& self = *static_cast<PngDecoder*>(png_get_io_ptr(png));
    self.truncated_ = count > self.unread_.size();
    if (self.truncated_) png_longjmp(png, 1);
    std::memcpy(destination, self.unread_.data(), count);
    self.unread_.remove_prefix(count);
  }

  static void on_error(png_structp png, png_const_charp message) {
    auto& kept = static_cast<PngDecoder*>(png_get_error_ptr(png))->message_;
    std::snprintf(kept.data(), kept.size(), "%s", message);
    png_longjmp(png, 1);
  }

  static void on_warning(png_structp /*png*/, png_const_charp /*message*/) {}

  const Encoded* file_;
  std::string_view unread_;
  bool truncated_ = false;
  std::array<char, 200> message_{};
  png_structp png_;
  png_infop info_;
};

}  // namespace

Tensor decode_png(const Encoded& file) { return PngDecoder(file).decode(); }

}  // namespace weft::vision
