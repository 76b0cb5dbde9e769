// y [pixels, filters] = patches [pixels, taps] times weights [taps, filters]

#include "backends/cpu/conv/direct/direct.h"
#include "backends/cpu/conv/direct/few_filters.h"
#include "backends/cpu/copy.h"
#include "backends/cpu/gemm/microkernel.h"
#include "backends/cpu/gemm/planning.h"
#include "core/arithmetic.h"
#include "core/packings.h"
#include "core/parallel.h"
#include "weft/core/threads.h"

namespace weft::cpu::direct {
namespace {

/// Enough pixels to fill their last tile well, and few enough that one image makes many tasks.
constexpr int64_t band_pixels = 240;
constexpr int64_t short_band_pixels = 72;
/// Only for threads that would have nothing else to do.
constexpr int64_t least_band_pixels = 12;

template <class T>
class Convolution {
 public:
  Convolution(const ConvGeometry& conv, const View& weight)
      : conv_(conv),
        kernel_(Microkernel<T>::active()),
        width_(kernel_.panel_width(conv.group_filters)),
        group_panels_(ceil_div(conv.group_filters, width_)),
        kept_(kept_panels(weight)),
        packed_(kept_ != nullptr ? 0 : packed_size()) {
    if (kept_ == nullptr) pack(weight, packed_.data());
  }

  void run(const T* x, const T* bias, T* y) const {
    const int64_t pixels = conv_.batch * conv_.out.height * conv_.out.width;
    const int64_t share = ceil_div(pixels, int64_t{8} * get_num_threads());
    const int64_t shortest = std::clamp(pixels * group_panels_ / get_num_threads(),
                                        least_band_pixels, short_band_pixels);
    const Bands bands(conv_, std::clamp(share, shortest, band_pixels));
    const int64_t fitting = kernel_.panel_block / panel_size();
    // With few bands, the filters are what the threads share.
    const int64_t shared = ceil_div(group_panels_, ceil_div(get_num_threads(), bands.count()));
    const int64_t block =
        even_part(group_panels_, std::clamp<int64_t>(fitting, 1, shared)) * width_;

    // Every band of a height has its patches and its results at the same offsets.
    const Band largest = bands[0];
    const Vector<int64_t> patches = conv_.patch_offsets(largest);
    const Vector<int64_t> taps = conv_.tap_offsets();
    const Vector<int64_t> results = spaced_offsets(conv_.pixels(largest), conv_.filters);

    // A thread keeps one block of filters in L2 while it goes through its bands.
    const int64_t tasks = ceil_div(conv_.group_filters, block) * bands.count();
    const int64_t cycles =
        product_cycles<T>(conv_.pixels(largest) * block * conv_.groups, conv_.taps());
    parallel_for(tasks, grain_for(cycles), [&](int64_t begin, int64_t end) {
      const PaddedInput<T> input(conv_, x, largest);
      for (int64_t task = begin; task < end; ++task) {
        const Band band = bands[task % bands.count()];
        const int64_t first = task / bands.count() * block;
        const T* const image = input.of(band);
        for (int64_t group = 0; group < conv_.groups; ++group) {
          const int64_t filter = group * conv_.group_filters + first;
          kernel_.multiply({image + group * conv_.group_channels,
                            std::span(patches).first(conv_.pixels(band)), taps},
                           panels(group).slice(first, std::min(block, conv_.group_filters - first)),
                           {.data = y + conv_.first_pixel(band) * conv_.filters + filter,
                            .rows = results.data(),
                            .bias = bias != nullptr ? bias + filter : nullptr,
                            .is_far = outgrows_l2<T>(pixels * conv_.filters)});
        }
      }
    });
  }

 private:
  [[nodiscard]] int64_t panel_size() const { return conv_.taps() * width_; }
  [[nodiscard]] int64_t packed_size() const { return conv_.groups * group_panels_ * panel_size(); }

  void pack(const View& weight, T* space) const {
    const StagedInput by_tap(weight, image_layout(weight));
    const int64_t taps = conv_.taps();
    const int64_t step = even_part(taps, kernel_.pass_depth);
    const int64_t steps = ceil_div(taps, step);
    const int64_t pieces = conv_.groups * group_panels_ * steps;
    parallel_for(pieces, grain_for(step * width_), [&](int64_t begin, int64_t end) {
      for (int64_t piece = begin; piece < end; ++piece) {
        const int64_t panel = piece / steps;
        const int64_t tap = piece % steps * step;
        const int64_t first = panel % group_panels_ * width_;
        const int64_t filter = panel / group_panels_ * conv_.group_filters + first;
        kernel_.pack({by_tap.data<T>() + filter * taps + tap, 1, taps}, std::min(step, taps - tap),
                     std::min(width_, conv_.group_filters - first), width_,
                     space + panel * panel_size() + tap * width_);
      }
    });
  }

  /// The panels of a frozen weight, or null.
  [[nodiscard]] const T* kept_panels(const View& weight) const {
    if (weight.packings == nullptr || !weight.is_contiguous()) return nullptr;
    // The last entry is never 0, as it is in a product's key.
    const Packings::Key key{reinterpret_cast<intptr_t>(weight.data),
                            weight.shape[0],
                            weight.shape[1],
                            weight.shape[2],
                            weight.shape[3],
                            conv_.groups};
    return static_cast<const T*>(
        weight.packings->find(key, packed_size() * sizeof(T),
                              [&](void* space) { pack(weight, static_cast<T*>(space)); }));
  }

  [[nodiscard]] Panels<T> panels(int64_t group) const {
    const T* const all = kept_ != nullptr ? kept_ : packed_.data();
    return {all + group * group_panels_ * panel_size(), conv_.group_filters, width_, width_,
            panel_size()};
  }

  const ConvGeometry& conv_;
  Microkernel<T> kernel_;
  int64_t width_;
  int64_t group_panels_;
  const T* kept_;
  Scratch<T> packed_;
};

}  // namespace

void convolve(const ConvGeometry& conv, const View& x, const View& weight, const View* bias,
              const View& y) {
  visit_float_dtype(y.dtype, [&]<class T>() {
    if (has_few_filters(conv, Microkernel<T>::active().lanes)) {
      const StagedInput by_tap(weight, image_layout(weight));
      convolve_few_filters<T>(conv, x.as<T>(), by_tap.data<T>(), data_or_null<T>(bias), y.as<T>());
    } else {
      Convolution<T>(conv, weight).run(x.as<T>(), data_or_null<T>(bias), y.as<T>());
    }
  });
}

}  // namespace weft::cpu::direct
