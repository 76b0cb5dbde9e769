// Nothing is padded or copied. Along each axis the target's positions fall into a few stretches
// that have the same taps inside the source, and the leaf loops get only those taps.

#include "backends/cpu/conv/depthwise/depthwise.h"

#include <array>
#include <optional>
#include <utility>

#include "backends/cpu/conv/depthwise/loops.h"
#include "backends/cpu/copy.h"
#include "core/arithmetic.h"
#include "core/parallel.h"

namespace weft::cpu::depthwise {
namespace {

/// One axis of the map from a target to the source that it is computed from.
class Axis {
 public:
  struct Tap {
    int64_t index;
    int64_t source;
  };

  struct Stretch {
    int64_t first;
    int64_t count;
    Vector<Tap> taps;  ///< Of the first position.
  };

  Axis(const ConvGeometry& conv, int64_t Size2d::* along, bool backward)
      : targets(backward ? conv.in.*along : conv.out.*along),
        sources(backward ? conv.out.*along : conv.in.*along),
        target_step(backward ? conv.window.stride.*along : 1),
        source_step(backward ? 1 : conv.window.stride.*along),
        size_(conv.window.size.*along),
        shift_((backward ? 1 : -1) * (conv.window.padding.*along)),
        tap_step_((backward ? -1 : 1) * (conv.window.dilation.*along)) {}

  void find_taps(int64_t target, Vector<Tap>& taps) const {
    taps.clear();
    for (int64_t i = 0; i < size_; ++i) {
      // In the order of the source.
      const int64_t tap = tap_step_ > 0 ? i : size_ - 1 - i;
      const std::optional source = source_of(target, tap);
      if (source && *source >= 0 && *source < sources) taps.push_back({tap, *source});
    }
  }

  [[nodiscard]] Vector<Stretch> stretches(int64_t first, int64_t end) const {
    Vector<Stretch> all;
    for (int64_t phase = first; phase < std::min(first + target_step, end); ++phase) {
      for (int64_t target = phase; target < end; target += all.back().count * target_step) {
        all.push_back({target, steps_to_an_edge(target, ceil_div(end - target, target_step)), {}});
        find_taps(target, all.back().taps);
      }
    }
    return all;
  }

  /// Whether each tap of a position reads what the tap before it reads at the next position.
  [[nodiscard]] bool slides(const Stretch& stretch) const {
    return stretch.taps.size() > 1 &&
           stretch.taps[1].source - stretch.taps[0].source == source_step;
  }

  int64_t targets;
  int64_t sources;
  int64_t target_step;
  int64_t source_step;

 private:
  /// It may lie outside the source. There is none if a stride steps over it.
  [[nodiscard]] std::optional<int64_t> source_of(int64_t target, int64_t tap) const {
    const int64_t at = target * source_step + shift_ + tap * tap_step_;
    if (target_step == 1) return at;  // Dividing is slow.
    return at % target_step == 0 ? std::optional(at / target_step) : std::nullopt;
  }

  /// Until a tap enters or leaves the source.
  [[nodiscard]] int64_t steps_to_an_edge(int64_t target, int64_t most) const {
    for (int64_t tap = 0; tap < size_; ++tap) {
      if (const std::optional source = source_of(target, tap); source && *source < sources) {
        most = std::min(most, ceil_div((*source < 0 ? 0 : sources) - *source, source_step));
      }
    }
    return most;
  }

  int64_t size_;
  int64_t shift_;
  int64_t tap_step_;
};

/// The target's rows, counted through the batch. A long one, as of a signal, is cut into segments.
class Runs {
 public:
  /// Each tap's weights are there `copies` times.
  Runs(const ConvGeometry& conv, bool backward, int64_t copies = 1)
      : conv_(conv),
        tap_weights_(copies * conv.channels),
        down_(conv, &Size2d::height, backward),
        across_(conv, &Size2d::width, backward),
        segment_pixels_(even_part(across_.targets, longest_segment)) {
    for (int64_t first = 0; first < across_.targets; first += segment_pixels_) {
      segments_.push_back(
          across_.stretches(first, std::min(first + segment_pixels_, across_.targets)));
    }
  }

  [[nodiscard]] int64_t segments() const {
    return conv_.batch * down_.targets * std::ssize(segments_);
  }
  [[nodiscard]] int64_t segment_pixels() const { return segment_pixels_; }
  [[nodiscard]] int64_t segment_cycles() const {
    return segment_pixels_ * conv_.taps() * ceil_div(conv_.channels, 8);
  }

  /// Calls `body(run, the offset that its taps count from, that of its first target)` for each run
  /// of these segments.
  void for_each(int64_t begin, int64_t end, const auto& body) const {
    const int64_t channels = conv_.channels;
    Vector<Axis::Tap> row_taps;
    Vector<DepthwiseTap> taps;
    // Most rows have the taps of the row before, and listing them takes as long as a narrow row.
    std::array<int64_t, 3> listed{-1};
    for (int64_t segment = begin; segment < end; ++segment) {
      const int64_t row = segment / std::ssize(segments_);
      const int64_t part = segment % std::ssize(segments_);
      down_.find_taps(row % down_.targets, row_taps);
      const Axis::Tap top = row_taps.empty() ? Axis::Tap{} : row_taps[0];
      const std::array<int64_t, 3> wanted{part, top.index, std::ssize(row_taps)};
      if (std::exchange(listed, wanted) != wanted) list_taps(row_taps, segments_[part], taps);

      const int64_t origin = (row / down_.targets * down_.sources + top.source) * across_.sources;
      const DepthwiseTap* next = taps.data();
      for (const Axis::Stretch& stretch : segments_[part]) {
        const std::span own(next, row_taps.size() * stretch.taps.size());
        next += own.size();
        // A lone pixel has no step, and a huge stride might overflow one.
        const int64_t step = stretch.count > 1 ? channels : 0;
        body(DepthwiseRun{own, channels, stretch.count, across_.source_step * step,
                          across_.target_step * step,
                          across_.slides(stretch) ? std::ssize(stretch.taps) : 1},
             origin * channels, (row * across_.targets + stretch.first) * channels);
      }
    }
  }

 private:
  static constexpr int64_t longest_segment = 512;

  /// Those of one stretch after another, counted from the first source row.
  void list_taps(std::span<const Axis::Tap> rows, std::span<const Axis::Stretch> stretches,
                 Vector<DepthwiseTap>& taps) const {
    size_t columns = 0;
    for (const Axis::Stretch& stretch : stretches) columns += stretch.taps.size();
    taps.resize(rows.size() * columns);
    const int64_t channels = conv_.channels;
    DepthwiseTap* next = taps.data();
    for (const Axis::Stretch& stretch : stretches) {
      for (const Axis::Tap i : rows) {
        const int64_t source = (i.source - rows[0].source) * across_.sources;
        const int64_t index = i.index * conv_.window.size.width;
        for (const Axis::Tap j : stretch.taps) {
          *next++ = {(source + j.source) * channels, (index + j.index) * tap_weights_};
        }
      }
    }
  }

  const ConvGeometry& conv_;
  int64_t tap_weights_;
  Axis down_;
  Axis across_;
  int64_t segment_pixels_;
  Vector<Vector<Axis::Stretch>> segments_;
};

/// How many neighbouring pixels are taken as one. Few channels, such as colours, then fill vectors.
int64_t pixels_joined(const ConvGeometry& conv) {
  return conv.channels < 8 && conv.window.stride.width == 1 ? std::min<int64_t>(conv.in.width, 32)
                                                            : 1;
}

/// `copies` of `values`, along a new first dimension.
View repeated(View values, int64_t copies) {
  values.shape = inserted(values.shape, 0, copies);
  values.strides = inserted(values.strides, 0, 0);
  return values;
}

void weigh(const ConvGeometry& conv, bool backward, const View& source, const View& weight,
           const View* bias, const View& target) {
  const int64_t joined = pixels_joined(conv);
  const Runs runs(conv, backward, joined);
  const View weights = repeated(weight, joined);
  const StagedInput by_tap(weights, ordered_layout(weights.shape, {2, 3, 4, 0, 1}, target.dtype));
  const View biases = bias != nullptr ? repeated(*bias, joined) : View();
  std::optional<StagedInput> starts;
  if (bias != nullptr) starts.emplace(biases, working_layout(biases));
  visit_float_dtype(target.dtype, [&]<class T>() {
    const auto leaf = [&, loop = DepthwiseLoops<T>::active().weigh](const DepthwiseRun& run,
                                                                    int64_t from, int64_t at) {
      loop(run, source.as<T>() + from, by_tap.data<T>(), starts ? starts->data<T>() : nullptr,
           target.as<T>() + at);
    };
    const auto join = [&](const DepthwiseRun& run, int64_t from, int64_t at) {
      const int64_t count = run.pixels * run.channels;
      for (int64_t i = 0, most = joined * run.channels; i < count; i += most) {
        leaf({run.taps, std::min(most, count - i), 1, 0, 0, 1}, from + i, at + i);
      }
    };
    parallel_for(runs.segments(), grain_for(runs.segment_cycles()),
                 [&](int64_t begin, int64_t end) {
                   joined > 1 ? runs.for_each(begin, end, join) : runs.for_each(begin, end, leaf);
                 });
  });
}

}  // namespace

void convolve(const ConvGeometry& conv, const View& x, const View& weight, const View* bias,
              const View& y) {
  weigh(conv, false, x, weight, bias, y);
}

void input_gradient(const ConvGeometry& conv, const View& g, const View& weight, const View& dx) {
  weigh(conv, true, g, weight, nullptr, dx);
}

void weight_gradient(const ConvGeometry& conv, const View& g, const View& x, const View& dw) {
  // The segments are grouped into parts by the shape alone, and each part sums into its own copy.
  constexpr int64_t most_parts = 256;
  constexpr int64_t least_part_pixels = 256;
  const Runs runs(conv, false);
  const int64_t part_segments = std::max(ceil_div(runs.segments(), most_parts),
                                         ceil_div(least_part_pixels, runs.segment_pixels()));
  const int64_t parts = ceil_div(runs.segments(), part_segments);
  visit_float_dtype(dw.dtype, [&]<class T>() {
    const auto leaf = DepthwiseLoops<T>::active().correlate;
    const Scratch<T> sums(parts * dw.numel());
    parallel_for(parts, grain_for(part_segments * runs.segment_cycles()),
                 [&](int64_t begin, int64_t end) {
                   for (int64_t part = begin; part < end; ++part) {
                     T* const sum = &sums[part * dw.numel()];
                     std::fill_n(sum, dw.numel(), 0);
                     runs.for_each(part * part_segments,
                                   std::min((part + 1) * part_segments, runs.segments()),
                                   [&](const DepthwiseRun& run, int64_t from, int64_t at) {
                                     leaf(run, x.as<T>() + from, g.as<T>() + at, sum);
                                   });
                   }
                 });
    const Layout each = ordered_layout(inserted(dw.shape, 0, parts), {0, 2, 3, 4, 1}, dtype_of<T>);
    sum_parts(view_of(sums.data(), each), dw);
  });
}

}  // namespace weft::cpu::depthwise
