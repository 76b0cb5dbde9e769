// At each point, kernels [filters, channels] = the transpose of gradients [tiles, filters] times
// patches [tiles, channels]
//
// The tiles are cut into blocks, and those into parts, by the shape alone. Each part has its own
// copy of the result, and the copies are then added in order.

#include <atomic>

#include "backends/cpu/conv/winograd/tiles.h"
#include "backends/cpu/conv/winograd/winograd.h"
#include "backends/cpu/copy.h"
#include "backends/cpu/gemm/microkernel.h"
#include "backends/cpu/gemm/planning.h"

namespace weft::cpu::winograd {
namespace {

/// Tiles in one chain of multiply-adds.
constexpr int64_t block_tiles = 64;
/// A piece of the weights whose 36 points stay in L2.
constexpr int64_t most_filters = 24;
constexpr int64_t most_channels = 64;

class WeightGradient {
 public:
  WeightGradient(const ConvGeometry& conv, const float* g, const float* x)
      : conv_(conv),
        g_{g, conv.out, conv.filters},
        x_{x, conv.in, conv.channels},
        tiles_(conv.batch, conv.out),
        block_(even_part(tiles_.count(), block_tiles)),
        part_tiles_(block_ *
                    ceil_div(ceil_div(tiles_.count(), block_), most_gradient_parts(size()))),
        zeros_(static_cast<size_t>(std::max(conv.channels, conv.filters))) {}

  [[nodiscard]] int64_t size() const { return conv_.filters * conv_.channels * taps; }
  [[nodiscard]] int64_t parts() const { return ceil_div(tiles_.count(), part_tiles_); }

  /// Fills `results` [parts, filters, channels, taps].
  [[nodiscard]] bool run(float* results) {
    // Threads share out the parts if that keeps them all busy. Otherwise they share the loops
    // inside a few parts at a time.
    const int64_t threads = get_num_threads();
    if (parts() >= 4 * threads || parts() % threads == 0) {
      parallel_for(parts(), grain_for(multiply_add_cycles(4 * part_tiles_ * size())),
                   [&](int64_t begin, int64_t end) { run_parts(begin, end, 1, results); });
    } else {
      run_parts(0, parts(), std::min(parts(), ceil_div(threads, 4)), results);
    }
    return finite_;
  }

 private:
  /// The same block of several neighbouring parts, taken to the points.
  struct Wave {
    int64_t first_tile;
    int64_t blocks;
    const PointMatrices& gradients;
    const PointMatrices& patches;
  };

  void run_parts(int64_t begin, int64_t end, int64_t together, float* results) {
    const PointMatrices gradients(together * block_, odd_lines(conv_.filters));
    const PointMatrices patches(together * block_, odd_lines(conv_.channels));
    for (int64_t part = begin; part < end; part += together) {
      const int64_t last_tile = std::min((part + 1) * part_tiles_, tiles_.count());
      for (int64_t tile = part * part_tiles_; tile < last_tile; tile += block_) {
        const int64_t blocks = std::min(together, ceil_div(tiles_.count() - tile, part_tiles_));
        const Wave wave{tile, blocks, gradients, patches};
        transform(wave);
        multiply(wave, results + part * size());
      }
    }
  }

  void transform(const Wave& wave) const {
    const int64_t grain = transform_grain(conv_.channels + conv_.filters);
    parallel_for(wave.blocks * block_, grain, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        const int64_t tile = wave.first_tile + i / block_ * part_tiles_ + i % block_;
        if (tile >= tiles_.count()) break;
        transforms_.from_tile(tiles_.square<tile_side>(tile, g_, 0, zeros_.data()), conv_.filters,
                              wave.gradients.row(i));
        transforms_.from_patch(
            tiles_.square<patch_side>(tile, x_, conv_.window.padding, zeros_.data()),
            conv_.channels, wave.patches.row(i));
      }
    });
  }

  void multiply(const Wave& wave, float* results) {
    const bool accumulates = wave.first_tile % part_tiles_ != 0;
    // Smaller pieces, if the threads would otherwise run out of them.
    const bool scarce =
        wave.blocks * size() / taps < get_num_threads() * most_filters * most_channels;
    const int64_t piece_filters = scarce ? 6 : most_filters;
    const int64_t across = even_part(conv_.channels, scarce ? 16 : most_channels, 16);
    const int64_t width = kernel_.panel_width(across);
    const int64_t down = ceil_div(conv_.filters, piece_filters);
    const Vector<int64_t> filters = spaced_offsets(piece_filters, 1);
    const Vector<int64_t> steps = spaced_offsets(block_, wave.gradients.row_step());
    const Vector<int64_t> rows = spaced_offsets(piece_filters, across);

    const int64_t pieces = down * ceil_div(conv_.channels, across);
    const int64_t cycles = multiply_add_cycles(points * (block_ + 4) * piece_filters * across);
    parallel_for(wave.blocks * pieces, grain_for(cycles), [&](int64_t begin, int64_t end) {
      const PointMatrices sums(piece_filters, across);
      for (int64_t task = begin; task < end; ++task) {
        const int64_t block = task / pieces;
        const int64_t piece = task % pieces;
        const auto depth = std::span(steps).first(
            std::min(block_, tiles_.count() - wave.first_tile - block * part_tiles_));
        const int64_t filter = piece % down * piece_filters;
        const int64_t channel = piece / down * across;
        const int64_t height = std::min(piece_filters, conv_.filters - filter);
        const int64_t channels = std::min(across, conv_.channels - channel);
        const Points gradients = wave.gradients.row(block * block_);
        const Points patches = wave.patches.row(block * block_);
        for (int64_t point = 0; point < points; ++point) {
          kernel_.multiply({gradients.at(point) + filter, std::span(filters).first(height), depth},
                           {patches.at(point) + channel, round_up(channels, kernel_.lanes), width,
                            wave.patches.row_step(), width},
                           {sums.at(point), rows.data()});
        }
        for (int64_t i = 0; i < height; ++i) {
          float* const to =
              results + block * size() + ((filter + i) * conv_.channels + channel) * taps;
          if (!transforms_.to_kernels(sums.row(i), channels, accumulates, to)) finite_ = false;
        }
      }
    });
  }

  const ConvGeometry& conv_;
  Microkernel<float> kernel_ = Microkernel<float>::active();
  Transforms transforms_ = Transforms::active();
  Images<const float> g_;
  Images<const float> x_;
  Tiles tiles_;
  int64_t block_;
  int64_t part_tiles_;
  Vector<float> zeros_;
  std::atomic<bool> finite_ = true;
};

}  // namespace

bool weight_gradient(const ConvGeometry& conv, const View& g, const View& x, const View& dw) {
  WeightGradient sums(conv, g.as<float>(), x.as<float>());
  if (sums.parts() == 1) return sums.run(dw.as<float>());
  const Scratch<float> parts(sums.parts() * sums.size());
  if (!sums.run(parts.data())) return false;
  sum_parts(view_of(parts.data(), contiguous_layout({sums.parts(), sums.size()}, float32)),
            view_of(dw.data, contiguous_layout(sums.size(), float32)));
  return true;
}

}  // namespace weft::cpu::winograd
