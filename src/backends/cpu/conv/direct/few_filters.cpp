// Each channel of a padded band becomes one flat plane, where a tap is a fixed offset. A vector may
// run on from one row into the next, and the windows that wrap are then computed and dropped.

#include "backends/cpu/conv/direct/few_filters.h"

#include <array>

#include "backends/cpu/gemm/planning.h"
#include "backends/cpu/simd/isa.h"
#include "core/arithmetic.h"
#include "core/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/conv/direct/few_filters.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/transpose.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

constexpr int most_filters = 6;
constexpr int tile_vectors = vector_registers == 32 ? 4 : 2;

template <class T>
class PlanarConvolution {
 public:
  /// `weights` is [taps, filters].
  PlanarConvolution(const ConvGeometry& conv, const Band& largest, const T* weights, const T* bias)
      : conv_(conv),
        weights_(weights),
        bias_(bias),
        width_(conv.row_size() / conv.channels),
        // The last tile runs past the last window.
        plane_size_(round_up(conv.input_rows(largest) * width_ + tile_pixels, tile_pixels)),
        starts_(vector_starts(largest.rows)),
        taps_(conv.tap_offsets()),
        planes_(conv.channels * plane_size_),
        sums_(conv.filters * plane_size_) {
    for (int64_t& tap : taps_) tap = tap % conv.channels * plane_size_ + tap / conv.channels;
    std::fill_n(planes_.data(), conv.channels * plane_size_, 0);
  }

  /// One image's part of a band, from its padded input.
  void run(const Band& band, const T* image, T* y) const {
    const int64_t pixels = conv_.input_rows(band) * width_;
    if (conv_.channels == 1) {
      std::copy_n(image, pixels, planes_.data());
    } else {
      transpose(image, conv_.channels, pixels, conv_.channels, planes_.data(), plane_size_);
    }

    static constexpr std::array sweeps = {
        &PlanarConvolution::sweep<1>, &PlanarConvolution::sweep<2>, &PlanarConvolution::sweep<3>,
        &PlanarConvolution::sweep<4>, &PlanarConvolution::sweep<5>, &PlanarConvolution::sweep<6>};
    const std::span<const T> results(y, conv_.pixels(band) * conv_.filters);
    const int64_t together = even_part(conv_.filters, most_filters);
    for (int64_t filter = 0; filter < conv_.filters; filter += together) {
      const int64_t count = std::min(together, conv_.filters - filter);
      (this->*sweeps[count - 1])(filter, (band.rows - 1) * width_ + conv_.out.width, results);
    }

    // Rows with no dropped windows between them are stored as one.
    const int64_t rows = conv_.out.width == width_ ? band.rows : 1;
    for (int64_t row = 0; row < band.rows; row += rows) {
      transpose(&sums_[row * width_], plane_size_, conv_.filters, rows * conv_.out.width,
                y + row * conv_.out.width * conv_.filters, conv_.filters);
    }
  }

 private:
  using V = Lanes<T>;
  static constexpr int64_t tile_pixels = tile_vectors * V::count;

  /// Where each vector of windows starts in a plane. Repeats of the last fill its tile.
  [[nodiscard]] Vector<int64_t> vector_starts(int64_t rows) const {
    Vector<int64_t> starts;
    starts.reserve(static_cast<size_t>(plane_size_ / V::count));
    for (int64_t row = 0, start = 0; row < rows; ++row) {
      start = std::max(start, row * width_);
      for (; start < row * width_ + conv_.out.width; start += V::count) starts.push_back(start);
    }
    while (starts.size() % tile_vectors != 0) starts.push_back(starts.back());
    return starts;
  }

  template <int Filters>
  HWY_FLATTEN void sweep(int64_t first_filter, int64_t windows, std::span<const T> results) const {
    const std::span<const int64_t> taps = taps_;
    const int64_t filters = conv_.filters;
    const int64_t plane_size = plane_size_;
    for (int64_t tile = 0; tile < std::ssize(starts_); tile += tile_vectors) {
      const int64_t* const starts = &starts_[tile];
      if (starts[0] >= windows) break;
      // The results are stored in one burst at the end, so their lines are fetched meanwhile.
      const int64_t pixel = tile * V::count;
      const int64_t end = std::min((pixel + tile_pixels) * filters, std::ssize(results));
      for (int64_t i = pixel * filters; i < end; i += block_alignment / sizeof(T)) {
        __builtin_prefetch(&results[i], 1, 2);
      }

      V sums[Filters][tile_vectors];
#pragma GCC unroll 6
      for (int f = 0; f < Filters; ++f) {
        for (V& sum : sums[f]) sum = bias_ == nullptr ? 0 : bias_[first_filter + f];
      }

      const T* from[tile_vectors];
      for (int j = 0; j < tile_vectors; ++j) from[j] = &planes_[starts[j]];
      const T* weights = weights_ + first_filter;
      for (const int64_t tap : taps) {
        V inputs[tile_vectors];
        for (int j = 0; j < tile_vectors; ++j) inputs[j] = V::load(from[j] + tap);
#pragma GCC unroll 6
        for (int f = 0; f < Filters; ++f) {
          for (int j = 0; j < tile_vectors; ++j)
            sums[f][j] = fma(inputs[j], weights[f], sums[f][j]);
        }
        weights += filters;
      }

#pragma GCC unroll 4
      for (int j = 0; j < tile_vectors; ++j) {
        T* const to = &sums_[first_filter * plane_size + starts[j]];
#pragma GCC unroll 6
        for (int f = 0; f < Filters; ++f) sums[f][j].store(to + f * plane_size);
      }
    }
  }

  const ConvGeometry& conv_;
  const T* weights_;
  const T* bias_;
  /// Pixels in a padded row.
  int64_t width_;
  int64_t plane_size_;
  Vector<int64_t> starts_;
  Vector<int64_t> taps_;
  Scratch<T> planes_;
  Scratch<T> sums_;
};

template <class T>
void convolve_bands(const ConvGeometry& conv, const Bands& bands, int64_t begin, int64_t end,
                    const T* x, const T* weights, const T* bias, T* y) {
  const PaddedInput<T> input(conv, x, bands[0]);
  const PlanarConvolution<T> planar(conv, bands[0], weights, bias);
  for (int64_t index = begin; index < end; ++index) {
    const Band band = bands[index];
    for (int64_t image = band.first_image; image < band.first_image + band.images; ++image) {
      const Band one{image, 1, band.first_row, band.rows};
      planar.run(one, input.of(one), y + conv.first_pixel(one) * conv.filters);
    }
  }
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu {

bool has_few_filters(const ConvGeometry& conv, int64_t lanes) {
  const int64_t padded_width = conv.row_size() / conv.channels;
  // Filters that fill their vectors waste nothing in the usual tiles, if the sums are long.
  if (conv.filters == lanes && conv.channels >= lanes) return false;
  return conv.groups == 1 && conv.window.stride == Size2d(1) &&
         conv.out.height * conv.out.width >= 8 * lanes && conv.taps() >= 2 * conv.channels &&
         conv.filters * padded_width <= lanes * conv.out.width * 5 / 4;
}

template <class T>
void convolve_few_filters(const ConvGeometry& conv, const T* x, const T* weight, const T* bias,
                          T* y) {
  const int64_t taps = conv.taps();
  const Scratch<T> by_tap(taps * conv.filters);
  for (int64_t filter = 0; filter < conv.filters; ++filter) {
    for (int64_t tap = 0; tap < taps; ++tap) by_tap[tap * conv.filters + filter] = *weight++;
  }

  // A band's planes and sums stay in L1, unless it would then not fill the widest tile.
  const Bands bands(conv, std::max<int64_t>(6144 / (conv.channels + conv.filters), 64));
  const int64_t cycles = product_cycles<T>(conv.pixels(bands[0]) * conv.filters, taps);
  parallel_for(bands.count(), grain_for(cycles), [&](int64_t begin, int64_t end) {
    WEFT_FOR_ACTIVE_ISA(convolve_bands<T>)(conv, bands, begin, end, x, by_tap.data(), bias, y);
  });
}

template void convolve_few_filters(const ConvGeometry&, const float*, const float*, const float*,
                                   float*);
template void convolve_few_filters(const ConvGeometry&, const double*, const double*, const double*,
                                   double*);

}  // namespace weft::cpu
#endif
