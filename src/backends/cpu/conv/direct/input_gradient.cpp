// patches [pixels, taps] += g [pixels, filters] times weights [filters, taps]
//
// Each run of a patch is added straight into a padded image. That does the forward pass's work and
// no more, at any stride, and it fills the vectors even when there are few channels.

#include "backends/cpu/conv/direct/direct.h"
#include "backends/cpu/copy.h"
#include "backends/cpu/gemm/microkernel.h"
#include "backends/cpu/gemm/planning.h"
#include "core/arithmetic.h"
#include "core/parallel.h"
#include "weft/core/threads.h"

namespace weft::cpu::direct {
namespace {

/// Small images are grouped up to this many output pixels, to fill the tiles.
constexpr int64_t task_pixels = 128;
/// A small batch is cut into strips of rows until each thread has two tasks. Neighbouring strips
/// both compute the patches that they share, so none is shorter than this many strides unless a
/// thread would be left with nothing.
constexpr int64_t least_strip_strides = 2;
/// Where runs overlap, the cuts decide the order of the sums. They are then made as if for this
/// many threads, and more sparingly.
constexpr int64_t assumed_threads = 8;
constexpr int64_t sparing_strip_strides = 16;

template <class T>
class InputGradient {
 public:
  InputGradient(const ConvGeometry& conv, const T* weight)
      : conv_(conv),
        kernel_(Microkernel<T>::active()),
        width_(kernel_.panel_width(conv.run_length)),
        run_size_(conv.group_filters * round_up(conv.run_length, width_)),
        packed_(conv.groups * std::ssize(conv.runs) * run_size_) {
    const int64_t runs = std::ssize(conv.runs);
    const int64_t panels = ceil_div(conv.run_length, width_);
    const int64_t panel_size = conv.group_filters * width_;
    // Neighbouring panels are packed together, so that a thread reads long rows.
    parallel_for(conv.groups * runs * panels, grain_for(2 * panel_size),
                 [&](int64_t panel, int64_t end) {
                   while (panel < end) {
                     const int64_t run = panel / panels;
                     const int64_t first = panel % panels * width_;
                     const int64_t count = std::min(end, (run + 1) * panels) - panel;
                     const T* const from = weight + run / runs * conv.group_filters * conv.taps() +
                                           run % runs * conv.run_length;
                     kernel_.pack({from + first, conv.taps(), 1}, conv.group_filters,
                                  std::min(count * width_, conv.run_length - first), width_,
                                  &packed_[panel * panel_size]);
                     panel += count;
                   }
                 });
  }

  void run(const T* g, T* dx) const {
    const int64_t pixels = conv_.out.height * conv_.out.width;
    const bool overlaps = conv_.run_length > conv_.group_channels;
    const int64_t threads = overlaps ? assumed_threads : get_num_threads();
    const int64_t strides = overlaps ? sparing_strip_strides
                                     : std::clamp<int64_t>(conv_.batch * conv_.out.height / threads,
                                                           1, least_strip_strides);
    const int64_t images = even_part(
        conv_.batch, std::max<int64_t>(1, std::min(task_pixels / pixels, conv_.batch / threads)));
    const int64_t cuts = conv_.batch % threads == 0 ? 1 : ceil_div(2 * threads, conv_.batch);
    const int64_t strip = even_part(conv_.in.height, std::max(strides * conv_.window.stride.height,
                                                              ceil_div(conv_.in.height, cuts)));
    const int64_t strips = images > 1 ? 1 : ceil_div(conv_.in.height, strip);
    const int64_t cycles = product_cycles<T>(images * pixels / strips * conv_.taps() * conv_.groups,
                                             conv_.group_filters);

    const int64_t tasks = ceil_div(conv_.batch, images) * strips;
    parallel_for(tasks, grain_for(cycles), [&](int64_t begin, int64_t end) {
      for (int64_t task = begin; task < end; ++task) {
        const int64_t image = task / strips * images;
        const int64_t row = task % strips * strip;
        const int64_t rows = strips == 1 ? conv_.in.height : std::min(strip, conv_.in.height - row);
        run_task({image, std::min(images, conv_.batch - image), row, rows}, g, dx);
      }
    });
  }

 private:
  /// The output rows whose patches touch `owned`, which counts rows of the input.
  [[nodiscard]] Band band_over(const Band& owned) const {
    if (owned.rows == conv_.in.height)
      return {owned.first_image, owned.images, 0, conv_.out.height};
    const kernel::Window& window = conv_.window;
    const int64_t top = owned.first_row + window.padding.height;
    const int64_t reach = (window.size.height - 1) * window.dilation.height;
    const int64_t first = ceil_div(std::max<int64_t>(top - reach, 0), window.stride.height);
    const int64_t end =
        std::min(conv_.out.height, ceil_div(top + owned.rows, window.stride.height));
    return {owned.first_image, 1, first, end - first};
  }

  void run_task(const Band& owned, const T* g, T* dx) const {
    const Band band = band_over(owned);
    const int64_t padded_rows = band.rows > 0 ? conv_.input_rows(band) : 0;
    const Scratch<T> padded(band.images * padded_rows * conv_.row_size() + kernel_.lanes);
    if (band.rows > 0) {
      std::fill_n(padded.data(), conv_.input_size(band) + kernel_.lanes, 0);
      add_patches(band, g + conv_.first_pixel(band) * conv_.filters, padded.data());
    }

    const kernel::Window& window = conv_.window;
    const int64_t row_size = conv_.in.width * conv_.channels;
    const int64_t shift = window.padding.height - band.first_row * window.stride.height;
    T* to = dx + (owned.first_image * conv_.in.height + owned.first_row) * row_size;
    for (int64_t image = 0; image < owned.images; ++image) {
      for (int64_t row = owned.first_row + shift; row < owned.first_row + owned.rows + shift;
           ++row) {
        const int64_t at =
            (image * padded_rows + row) * conv_.row_size() + window.padding.width * conv_.channels;
        to = row >= 0 && row < padded_rows ? std::copy_n(&padded[at], row_size, to)
                                           : std::fill_n(to, row_size, 0);
      }
    }
  }

  void add_patches(const Band& band, const T* g, T* padded) const {
    // Patches that overlap by part of a vector stall on each other's stores, so those are taken
    // down the image instead of along it.
    const bool by_columns = conv_.patch_step() % kernel_.lanes != 0;
    const Vector<int64_t> by_rows = conv_.patch_offsets(band);
    const int64_t rows = band.images * band.rows;
    const int64_t columns = conv_.out.width;
    const Scratch<int64_t> gradients(rows * columns);
    const Scratch<int64_t> patches(rows * columns);
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t column = 0; column < columns; ++column) {
        const int64_t pixel = row * columns + column;
        const int64_t i = by_columns ? column * rows + row : pixel;
        gradients[i] = pixel * conv_.filters;
        patches[i] = by_rows[pixel];
      }
    }

    const Vector<int64_t> filters = spaced_offsets(conv_.group_filters, 1);
    const int64_t panel_size = conv_.group_filters * width_;
    const int64_t fitting = kernel_.panel_block / panel_size;
    const int64_t block = std::max<int64_t>(fitting, 1) * width_;
    const T* weights = packed_.data();
    for (int64_t group = 0; group < conv_.groups; ++group) {
      const Gathered<T> a{g + group * conv_.group_filters,
                          std::span(gradients.data(), rows * columns), filters};
      for (const int64_t run : conv_.runs) {
        const Panels<T> b{weights, conv_.run_length, width_, width_, panel_size};
        for (int64_t first = 0; first < conv_.run_length; first += block) {
          kernel_.multiply(a, b.slice(first, std::min(block, conv_.run_length - first)),
                           {.data = padded + run + group * conv_.group_channels + first,
                            .rows = patches.data(),
                            .accumulates = true,
                            .has_slack = true});
        }
        weights += run_size_;
      }
    }
  }

  const ConvGeometry& conv_;
  Microkernel<T> kernel_;
  int64_t width_;
  /// The packed weights of one run of one group.
  int64_t run_size_;
  Scratch<T> packed_;
};

}  // namespace

void input_gradient(const ConvGeometry& conv, const View& g, const View& weight, const View& dx) {
  const StagedInput by_tap(weight, image_layout(weight));
  visit_float_dtype(dx.dtype, [&]<class T>() {
    InputGradient<T>(conv, by_tap.data<T>()).run(g.as<T>(), dx.as<T>());
  });
}

}  // namespace weft::cpu::direct
