// Batch norm. Each block of the input is summed by itself while it is in the cache, and the blocks'
// sums are then combined in order, in double.

#include <algorithm>
#include <cmath>

#include "backends/cpu/channel_loops.h"
#include "backends/cpu/copy.h"
#include "backends/cpu/kernels.h"
#include "core/arithmetic.h"
#include "core/parallel.h"

namespace weft::cpu {
namespace {

/// [rows, channels, length], cut by its shape alone into bands of rows, and those into blocks.
class Blocks {
 public:
  explicit Blocks(const Shape& shape)
      : rows_(shape[0]),
        channels_(shape[1]),
        length_(shape[2]),
        block_channels_(even_part(channels_, std::max<int64_t>(1, widest / length_))),
        band_rows_(even_part(
            rows_, std::clamp<int64_t>(most_elements / (block_channels_ * length_), 1, tallest))) {}

  [[nodiscard]] int64_t channels() const { return channels_; }
  [[nodiscard]] int64_t bands() const { return ceil_div(rows_, band_rows_); }
  /// Elements of each channel.
  [[nodiscard]] double count() const { return static_cast<double>(rows_ * length_); }
  [[nodiscard]] double count_in(int64_t band) const {
    return static_cast<double>(rows_in(band) * length_);
  }

  /// Calls `body(block, its first element, its first channel, its band)`, which reads
  /// `passes` times as much as the block holds.
  void for_each(int64_t passes, const auto& body) const {
    const int64_t across = ceil_div(channels_, block_channels_);
    const int64_t cycles = passes * band_rows_ * block_channels_ * length_ / 2;
    parallel_for(bands() * across, grain_for(cycles), [&](int64_t begin, int64_t end) {
      for (int64_t task = begin; task < end; ++task) {
        const int64_t band = task / across;
        const int64_t channel = task % across * block_channels_;
        body(ChannelBlock{rows_in(band), std::min(block_channels_, channels_ - channel), length_,
                          channels_ * length_},
             (band * band_rows_ * channels_ + channel) * length_, channel, band);
      }
    });
  }

 private:
  static constexpr int64_t widest = 1024;
  static constexpr int64_t tallest = 512;
  /// Two such blocks of float32 stay in the smallest L2 cache.
  static constexpr int64_t most_elements = 16384;

  [[nodiscard]] int64_t rows_in(int64_t band) const {
    return std::min(band_rows_, rows_ - band * band_rows_);
  }

  int64_t rows_;
  int64_t channels_;
  int64_t length_;
  int64_t block_channels_;
  int64_t band_rows_;
};

/// For each channel, the sum over the bands of `terms_of(band)(channel)`.
Vector<double> over_bands(const Blocks& blocks, const auto& terms_of) {
  Vector<double> totals(static_cast<size_t>(blocks.channels()));
  const int64_t grain = std::max<int64_t>(grain_for(2 * blocks.bands()), 8);
  parallel_for(blocks.channels(), grain, [&](int64_t begin, int64_t end) {
    // Its own, so that no cache line goes back and forth between threads.
    Vector<double> sums(static_cast<size_t>(end - begin));
    for (int64_t band = 0; band < blocks.bands(); ++band) {
      const auto term = terms_of(band);
      for (int64_t c = begin; c < end; ++c) sums[c - begin] += term(c);
    }
    std::ranges::copy(sums, totals.begin() + begin);
  });
  return totals;
}

template <class T>
void find_moments(const Blocks& blocks, const T* x, T* moments) {
  const auto loops = ChannelLoops<T>::active();
  const int64_t channels = blocks.channels();
  const Scratch<T> means(blocks.bands() * channels);
  const Scratch<T> squares(blocks.bands() * channels);
  blocks.for_each(2, [&](ChannelBlock block, int64_t at, int64_t channel, int64_t band) {
    T* const mean = &means[band * channels + channel];
    T* const square = &squares[band * channels + channel];
    // Summed from each channel's first element, so that a large mean adds no rounding error.
    for (int64_t c = 0; c < block.channels; ++c) mean[c] = x[at + c * block.length];
    loops.sum(block, x + at, mean, square);
    const auto count = static_cast<T>(blocks.count_in(band));
    for (int64_t c = 0; c < block.channels; ++c) mean[c] += square[c] / count;
    loops.sum_squares(block, x + at, mean, square);
  });

  const Vector<double> mean = over_bands(blocks, [&](int64_t band) {
    const double share = blocks.count_in(band) / blocks.count();
    return [share, own = &means[band * channels]](int64_t c) { return own[c] * share; };
  });
  const Vector<double> spread = over_bands(blocks, [&](int64_t band) {
    return [&, first = band * channels, count = blocks.count_in(band)](int64_t c) {
      const double apart = means[first + c] - mean[c];
      return squares[first + c] + apart * apart * count;
    };
  });
  for (int64_t c = 0; c < channels; ++c) {
    moments[c] = static_cast<T>(mean[c]);
    moments[channels + c] = static_cast<T>(spread[c] / blocks.count());
  }
}

/// `weight / sqrt(variance + eps)`
template <class T>
Vector<T> scales_of(const View& variance, double eps, const View* weight) {
  Vector<T> scales(static_cast<size_t>(variance.numel()));
  for (size_t c = 0; c < scales.size(); ++c) {
    scales[c] = (weight != nullptr ? weight->as<T>()[c] : 1) /
                std::sqrt(variance.as<T>()[c] + static_cast<T>(eps));
  }
  return scales;
}

template <class T>
void find_gradients(const kernel::BatchNormBackward& op, const T* g, const T* x, Views in,
                    Views out) {
  const auto loops = ChannelLoops<T>::active();
  const Blocks blocks(in[1].shape);
  const int64_t channels = blocks.channels();
  const T* const mean = in[2].as<T>();
  const Vector<T> zeros(static_cast<size_t>(channels));
  const Scratch<T> sums(blocks.bands() * channels);
  const Scratch<T> products(blocks.bands() * channels);
  blocks.for_each(3, [&](ChannelBlock block, int64_t at, int64_t c, int64_t band) {
    loops.sum_products(block, g + at, x + at, mean + c, &products[band * channels + c]);
    loops.sum(block, g + at, &zeros[c], &sums[band * channels + c]);
  });
  const auto totals_of = [&](const Scratch<T>& parts) {
    return over_bands(blocks, [&](int64_t band) {
      return [own = &parts[band * channels]](int64_t c) { return own[c]; };
    });
  };
  const Vector<double> sum = totals_of(sums);
  const Vector<double> product = totals_of(products);

  const Vector<T> unit = scales_of<T>(in[3], op.eps, nullptr);
  const Vector<T> scale = scales_of<T>(in[3], op.eps, in.optional(4));
  Vector<T> slope(unit.size());
  Vector<T> shift(unit.size());
  for (int64_t c = 0; c < channels; ++c) {
    out[1].as<T>()[c] = static_cast<T>(product[c] * unit[c]);
    out[1].as<T>()[channels + c] = static_cast<T>(sum[c]);
    slope[c] = static_cast<T>(-product[c] * unit[c] * unit[c] * scale[c] / blocks.count());
    shift[c] = static_cast<T>(-sum[c] * scale[c] / blocks.count());
  }
  if (out.optional(0) == nullptr) return;

  const StagedOutput dx(out[0], working_layout(out[0]));
  blocks.for_each(2, [&](ChannelBlock block, int64_t at, int64_t c, int64_t /*band*/) {
    T* const to = dx.data<T>() + at;
    if (op.own_moments) {
      loops.rescale(block, x + at, mean + c, &slope[c], &shift[c], g + at, &scale[c], to);
    } else {
      loops.rescale(block, g + at, &zeros[c], &scale[c], &zeros[c], nullptr, nullptr, to);
    }
  });
  dx.write_back();
}

}  // namespace

void run(const kernel::ChannelMoments& /*op*/, Views in, Views out) {
  const StagedInput x(in[0], working_layout(in[0]));
  visit_float_dtype(in[0].dtype, [&]<class T>() {
    find_moments(Blocks(in[0].shape), x.data<T>(), out[0].as<T>());
  });
}

void run(const kernel::BatchNorm& op, Views in, Views out) {
  const StagedInput x(in[0], working_layout(in[0]));
  const StagedOutput y(out[0], x.view());
  visit_float_dtype(in[0].dtype, [&]<class T>() {
    const auto rescale = ChannelLoops<T>::active().rescale;
    const Vector<T> scale = scales_of<T>(in[2], op.eps, in.optional(3));
    const Vector<T> zeros(in.optional(4) != nullptr ? 0 : scale.size());
    const T* const bias = in.optional(4) != nullptr ? in[4].as<T>() : zeros.data();
    Blocks(in[0].shape)
        .for_each(1, [&](ChannelBlock block, int64_t at, int64_t c, int64_t /*band*/) {
          rescale(block, x.data<T>() + at, in[1].as<T>() + c, &scale[c], bias + c, nullptr, nullptr,
                  y.data<T>() + at);
        });
  });
  y.write_back();
}

void run(const kernel::BatchNormBackward& op, Views in, Views out) {
  const StagedInput g(in[0], working_layout(in[0]));
  const StagedInput x(in[1], g.view());
  visit_float_dtype(in[1].dtype,
                    [&]<class T>() { find_gradients(op, g.data<T>(), x.data<T>(), in, out); });
}

}  // namespace weft::cpu
