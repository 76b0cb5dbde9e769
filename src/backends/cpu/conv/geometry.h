#pragma once

#include <algorithm>
#include <cstdint>

#include "core/blocks.h"
#include "core/dtype.h"
#include "core/layout.h"
#include "dispatch/kernels.h"

// A convolution is a product whose left factor is never built: in a padded channels-last image,
// each output pixel's patch is a few contiguous runs, which the microkernel reads where they lie.
namespace weft::cpu {

/// Output rows that are worked on together: part of one image, or several whole ones.
struct Band {
  int64_t first_image;
  int64_t images;
  int64_t first_row;
  int64_t rows;
};

struct ConvGeometry {
  ConvGeometry(const kernel::Conv2d& op, const Shape& x, const Shape& y);

  /// A long signal as an image of one column, which is the same memory. The kernels cut their work
  /// and their sums between rows, so a lone row would be one task and one chain of additions.
  [[nodiscard]] ConvGeometry with_signal_on_end() const;

  /// The length of a patch, in the order kernel row, kernel column, channel.
  [[nodiscard]] int64_t taps() const { return std::ssize(runs) * run_length; }
  [[nodiscard]] int64_t pixels(const Band& band) const {
    return band.images * band.rows * out.width;
  }
  /// The band's first pixel, counted through the batch.
  [[nodiscard]] int64_t first_pixel(const Band& band) const {
    return (band.first_image * out.height + band.first_row) * out.width;
  }

  [[nodiscard]] bool is_padded() const { return window.padding != Size2d(0); }
  /// Elements in one row of a padded image.
  [[nodiscard]] int64_t row_size() const {
    return (in.width + 2 * window.padding.width) * channels;
  }
  /// The padded rows of each image that a band stands on.
  [[nodiscard]] int64_t input_rows(const Band& band) const;
  [[nodiscard]] int64_t input_size(const Band& band) const {
    return band.images * input_rows(band) * row_size();
  }
  /// Where in a band's padded input each of its patches starts.
  [[nodiscard]] Vector<int64_t> patch_offsets(const Band& band) const;
  /// Where each tap lies from the start of its patch.
  [[nodiscard]] Vector<int64_t> tap_offsets() const;
  /// How far apart neighbouring patches are.
  [[nodiscard]] int64_t patch_step() const { return window.stride.width * channels; }

  kernel::Window window;
  int64_t batch;
  int64_t groups;
  int64_t channels;
  int64_t filters;
  int64_t group_channels;
  int64_t group_filters;
  Size2d in;
  Size2d out;
  /// The offset of each contiguous run of a patch.
  Vector<int64_t> runs;
  int64_t run_length;
};

/// The batch's output, cut by its shape alone into bands of up to about `pixels` each.
class Bands {
 public:
  Bands(const ConvGeometry& conv, int64_t pixels);

  [[nodiscard]] int64_t count() const { return count_; }
  /// No band is larger than the first.
  [[nodiscard]] Band operator[](int64_t index) const;

 private:
  const ConvGeometry& conv_;
  int64_t images_;
  int64_t rows_;
  int64_t count_;
};

/// How many copies of a weights' gradient of `size` elements may be summed apart. Together they
/// stay within 4 MiB, since larger weights make enough tasks by their own pieces.
[[nodiscard]] constexpr int64_t most_gradient_parts(int64_t size) {
  return std::clamp<int64_t>((int64_t{1} << 20) / size, 1, 64);
}

/// Gives bands their input, with its padding.
template <class T>
class PaddedInput {
 public:
  PaddedInput(const ConvGeometry& conv, const T* x, const Band& largest)
      : conv_(conv), x_(x), padded_(conv.is_padded() ? conv.input_size(largest) : 0) {}

  /// It lasts until the next call.
  [[nodiscard]] const T* of(const Band& band) const {
    const int64_t row_size = conv_.in.width * conv_.channels;
    const int64_t top = band.first_row * conv_.window.stride.height - conv_.window.padding.height;
    const T* image = x_ + band.first_image * conv_.in.height * row_size;
    if (!conv_.is_padded()) return image + top * row_size;

    const int64_t margin = conv_.window.padding.width * conv_.channels;
    T* to = padded_.data();
    for (int64_t i = 0; i < band.images; ++i, image += conv_.in.height * row_size) {
      const int64_t rows = conv_.input_rows(band);
      const int64_t above = std::clamp<int64_t>(-top, 0, rows);
      const int64_t inside = std::clamp<int64_t>(conv_.in.height - top, above, rows) - above;
      // Rows with no margin between them are copied as one.
      const int64_t together = margin == 0 ? inside : 1;
      to = std::fill_n(to, above * conv_.row_size(), 0);
      for (int64_t row = top + above; row < top + above + inside; row += together) {
        to = std::fill_n(to, margin, 0);
        to = std::copy_n(image + row * row_size, together * row_size, to);
        to = std::fill_n(to, margin, 0);
      }
      to = std::fill_n(to, (rows - above - inside) * conv_.row_size(), 0);
    }
    return padded_.data();
  }

 private:
  const ConvGeometry& conv_;
  const T* x_;
  Scratch<T> padded_;
};

}  // namespace weft::cpu
