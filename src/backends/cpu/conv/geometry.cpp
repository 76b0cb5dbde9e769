#include "backends/cpu/conv/geometry.h"

#include "core/arithmetic.h"

namespace weft::cpu {

ConvGeometry::ConvGeometry(const kernel::Conv2d& op, const Shape& x, const Shape& y)
    : window(op.window),
      batch(x[0]),
      groups(op.groups),
      channels(x[1]),
      filters(y[1]),
      group_channels(channels / groups),
      group_filters(filters / groups),
      in(x[2], x[3]),
      out(y[2], y[3]) {
  // A kernel row is one run, unless other groups' channels or skipped pixels interrupt it, or one
  // pixel already fills whole vectors.
  const bool merges = groups == 1 && window.dilation.width == 1 && channels % 16 != 0;
  const int64_t merged = merges ? window.size.width : 1;
  // In an image as narrow as the kernel, its rows follow each other too.
  const bool is_one_run = merges && window.dilation.height == 1 && row_size() == merged * channels;
  const int64_t merged_rows = is_one_run ? window.size.height : 1;
  run_length = merged_rows * merged * group_channels;
  for (int64_t row = 0; row < window.size.height; row += merged_rows) {
    for (int64_t column = 0; column < window.size.width; column += merged) {
      runs.push_back(row * window.dilation.height * row_size() +
                     column * window.dilation.width * channels);
    }
  }
}

ConvGeometry ConvGeometry::with_signal_on_end() const {
  constexpr int64_t long_signal = 1024;
  if (in.height != 1 || window.padding.height != 0 || out.width < long_signal) return *this;
  const auto turned = [](Size2d size) { return Size2d(size.width, size.height); };
  const kernel::Window down{turned(window.size),
                            {window.stride.width, 1},
                            turned(window.padding),
                            {window.dilation.width, 1}};
  return {{down, groups}, {batch, channels, in.width, 1}, {batch, filters, out.width, 1}};
}

int64_t ConvGeometry::input_rows(const Band& band) const {
  if (band.rows == out.height) return in.height + 2 * window.padding.height;
  return (band.rows - 1) * window.stride.height +
         (window.size.height - 1) * window.dilation.height + 1;
}

Vector<int64_t> ConvGeometry::patch_offsets(const Band& band) const {
  Vector<int64_t> offsets(static_cast<size_t>(pixels(band)));
  auto next = offsets.begin();
  for (int64_t image = 0; image < band.images; ++image) {
    for (int64_t row = 0; row < band.rows; ++row) {
      const int64_t first = (image * input_rows(band) + row * window.stride.height) * row_size();
      for (int64_t column = 0; column < out.width; ++column)
        *next++ = first + column * patch_step();
    }
  }
  return offsets;
}

Vector<int64_t> ConvGeometry::tap_offsets() const {
  Vector<int64_t> offsets(static_cast<size_t>(taps()));
  auto next = offsets.begin();
  for (const int64_t run : runs) {
    for (int64_t i = 0; i < run_length; ++i) *next++ = run + i;
  }
  return offsets;
}

Bands::Bands(const ConvGeometry& conv, int64_t pixels)
    : conv_(conv),
      images_(
          even_part(conv.batch, std::max<int64_t>(1, pixels / (conv.out.height * conv.out.width)))),
      rows_(even_part(conv.out.height, std::max<int64_t>(1, pixels / conv.out.width))),
      count_(ceil_div(conv.batch, images_) * ceil_div(conv.out.height, rows_)) {}

Band Bands::operator[](int64_t index) const {
  const int64_t per_image = ceil_div(conv_.out.height, rows_);
  const int64_t image = index / per_image * images_;
  const int64_t row = index % per_image * rows_;
  return {image, std::min(images_, conv_.batch - image), row,
          std::min(rows_, conv_.out.height - row)};
}

}  // namespace weft::cpu
