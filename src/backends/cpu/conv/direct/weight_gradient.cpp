// weights [taps, filters] = the transpose of patches [pixels, taps] times g [pixels, filters]
//
// The sum over pixels is cut into parts by the shape alone. Each part has its own copy of the
// result, and the copies are then added in order.

#include "backends/cpu/conv/direct/direct.h"
#include "backends/cpu/copy.h"
#include "backends/cpu/gemm/microkernel.h"
#include "backends/cpu/gemm/planning.h"
#include "core/arithmetic.h"
#include "core/parallel.h"
#include "weft/core/threads.h"

namespace weft::cpu::direct {
namespace {

/// Pixels in one chain of multiply-adds, and so the depth of the packed panels of g.
constexpr int64_t band_pixels = 256;
constexpr int64_t block_taps = 576;
constexpr int64_t block_filters = 128;

template <class T>
class WeightGradient {
 public:
  WeightGradient(const ConvGeometry& conv, const T* x, const T* g)
      : conv_(conv),
        x_(x),
        g_(g),
        kernel_(Microkernel<T>::active()),
        width_(kernel_.panel_width(conv.group_filters)),
        bands_(conv, band_pixels),
        bands_per_part_(ceil_div(bands_.count(), most_gradient_parts(part_size()))),
        patch_offsets_(conv.patch_offsets(bands_[0])),
        tap_offsets_(conv.tap_offsets()),
        result_rows_(spaced_offsets(conv.taps(), conv.filters)) {}

  [[nodiscard]] int64_t part_size() const { return conv_.taps() * conv_.filters; }
  [[nodiscard]] int64_t parts() const { return ceil_div(bands_.count(), bands_per_part_); }

  /// Fills `results` [parts, taps, filters].
  void run(T* results) const {
    // Blocks are narrower, and then shorter, if the threads would otherwise run out of them.
    const int64_t filter_cuts = ceil_div(get_num_threads(), parts() * ceil_div(conv_.taps(), 24));
    const int64_t widest = std::min(block_filters, ceil_div(conv_.group_filters, filter_cuts));
    const int64_t filters = even_part(conv_.group_filters, round_up(widest, width_), width_);
    const int64_t others = parts() * ceil_div(conv_.group_filters, filters);
    const int64_t share = ceil_div(conv_.taps(), ceil_div(get_num_threads(), others));
    const int64_t taps = even_part(conv_.taps(), std::min(block_taps, round_up(share, 12)), 12);
    const int64_t tap_blocks = ceil_div(conv_.taps(), taps);
    const int64_t blocks = tap_blocks * ceil_div(conv_.group_filters, filters);
    const int64_t pixels = conv_.pixels(bands_[0]);
    const int64_t cycles =
        multiply_add_cycles<T>(bands_per_part_ * pixels * taps * filters * conv_.groups);

    parallel_for(parts() * blocks, grain_for(cycles), [&](int64_t begin, int64_t end) {
      const PaddedInput<T> input(conv_, x_, bands_[0]);
      const Scratch<T> packed(pixels * filters);
      for (int64_t task = begin; task < end; ++task) {
        const int64_t part = task / blocks;
        const int64_t tap = task % tap_blocks * taps;
        const int64_t filter = task % blocks / tap_blocks * filters;
        const Share block{tap, std::min(taps, conv_.taps() - tap), filter,
                          std::min(filters, conv_.group_filters - filter)};
        const int64_t first = part * bands_per_part_;
        for (int64_t i = first; i < std::min(first + bands_per_part_, bands_.count()); ++i) {
          add_band(bands_[i], input, block, packed.data(), results + part * part_size(), i > first);
        }
      }
    });
  }

 private:
  /// A task's share of each group's result.
  struct Share {
    int64_t first_tap;
    int64_t taps;
    int64_t first_filter;
    int64_t filters;
  };

  void add_band(const Band& band, const PaddedInput<T>& input, const Share& block, T* packed,
                T* result, bool accumulates) const {
    const T* const image = input.of(band);
    const T* const g = g_ + conv_.first_pixel(band) * conv_.filters;
    const int64_t pixels = conv_.pixels(band);
    // With few filters g already is a panel, provided that its last vector can run past the band.
    const int64_t pixels_after =
        conv_.batch * conv_.out.height * conv_.out.width - conv_.first_pixel(band) - pixels;
    const bool in_place = conv_.filters <= width_ && pixels_after * conv_.filters >= kernel_.lanes;
    for (int64_t group = 0; group < conv_.groups; ++group) {
      const int64_t filter = group * conv_.group_filters + block.first_filter;
      const Panels<T> panels =
          in_place
              ? Panels<T>{g + filter, block.filters, width_, conv_.filters, width_}
              : kernel_.pack({g + filter, conv_.filters, 1}, pixels, block.filters, width_, packed);
      kernel_.multiply({image + group * conv_.group_channels,
                        std::span(tap_offsets_).subspan(block.first_tap, block.taps),
                        std::span(patch_offsets_).first(pixels)},
                       panels,
                       {.data = result + filter,
                        .rows = &result_rows_[block.first_tap],
                        .accumulates = accumulates});
    }
  }

  const ConvGeometry& conv_;
  const T* x_;
  const T* g_;
  Microkernel<T> kernel_;
  int64_t width_;
  Bands bands_;
  int64_t bands_per_part_;
  Vector<int64_t> patch_offsets_;
  Vector<int64_t> tap_offsets_;
  Vector<int64_t> result_rows_;
};

}  // namespace

void weight_gradient(const ConvGeometry& conv, const View& g, const View& x, const View& dw) {
  visit_float_dtype(dw.dtype, [&]<class T>() {
    const WeightGradient<T> sums(conv, x.as<T>(), g.as<T>());
    const Scratch<T> parts(sums.parts() * sums.part_size());
    sums.run(parts.data());
    // [part, filter, channel, row, column], stored with the filters innermost.
    const Shape shape = inserted(dw.shape, 0, sums.parts());
    sum_parts(view_of(parts.data(), ordered_layout(shape, {0, 3, 4, 2, 1}, dw.dtype)), dw);
  });
}

}  // namespace weft::cpu::direct
