// At each point, kernels [filters, channels] = the transpose of gradients [tiles, filters] times
// patches [tiles, channels]
//
// The tiles are cut into blocks, and those into parts, by the shape alone. Each part has its own
// copy of the result, and the copies are then added in order.

#include <atomic>

#include "backends/cpu/conv/winograd/tiles.h"
#include "backends/cpu/conv/winograd/winograd.h"
#include "backends/cpu/copy.h"
#include "backends/cpu/gemm/gemm.h"

namespace weft::cpu::winograd {
namespace {

/// Tiles in one chain of multiply-adds.
constexpr int64_t block_tiles = 64;
constexpr int64_t most_parts = 64;
/// Elements in all the parts together. Larger weights make enough tasks by their own pieces.
constexpr int64_t parts_budget = int64_t{1} << 20;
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
        part_tiles_(block_ * ceil_div(ceil_div(tiles_.count(), block_),
                                      std::clamp<int64_t>(parts_budget / size(), 1, most_parts))),
        zeros_(static_cast<size_t>(std::max(conv.channels, conv.filters))) {}

  [[nodiscard]] int64_t size() const { return conv_.filters * conv_.channels * taps; }
  [[nodiscard]] int64_t parts() const { return ceil_div(tiles_.count(), part_tiles_); }

  /// Fills `results` [parts, filters, channels, taps].
  [[nodiscard]] bool run(float* results) {
    const int64_t cycles = multiply_add_cycles(4 * part_tiles_ * size());
    share_out(parts(), cycles, [&](int64_t begin, int64_t end) {
      const PointMatrices gradients(block_, odd_lines(conv_.filters));
      const PointMatrices patches(block_, odd_lines(conv_.channels));
      for (int64_t first = begin * part_tiles_; first < std::min(end * part_tiles_, tiles_.count());
           first += block_) {
        const int64_t count = std::min(block_, tiles_.count() - first);
        transform(first, count, gradients, patches);
        multiply(gradients, patches, count, first % part_tiles_ != 0,
                 results + first / part_tiles_ * size());
      }
    });
    return finite_;
  }

 private:
  void transform(int64_t first, int64_t count, const PointMatrices& gradients,
                 const PointMatrices& patches) const {
    const int64_t cycles = transform_cycles(conv_.channels + conv_.filters);
    parallel_for(count, grain_for(cycles), [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        transforms_.from_tile(tiles_.square<tile_side>(first + i, g_, 0, zeros_.data()),
                              conv_.filters, gradients.row(i));
        transforms_.from_patch(
            tiles_.square<patch_side>(first + i, x_, conv_.window.padding, zeros_.data()),
            conv_.channels, patches.row(i));
      }
    });
  }

  void multiply(const PointMatrices& gradients, const PointMatrices& patches, int64_t tiles,
                bool accumulates, float* result) {
    // Smaller pieces, if the threads would otherwise run out of them.
    const bool scarce = size() / taps < get_num_threads() * most_filters * most_channels;
    const int64_t piece_filters = scarce ? 6 : most_filters;
    const int64_t across = even_part(conv_.channels, scarce ? 16 : most_channels, 16);
    const int64_t width = kernel_.panel_width(across);
    const int64_t down = ceil_div(conv_.filters, piece_filters);
    const Vector<int64_t> filters = spaced_offsets(piece_filters, 1);
    const Vector<int64_t> steps = spaced_offsets(tiles, gradients.row_step());
    const Vector<int64_t> rows = spaced_offsets(piece_filters, across);

    const int64_t pieces = down * ceil_div(conv_.channels, across);
    const int64_t cycles = multiply_add_cycles(points * (tiles + 4) * piece_filters * across);
    parallel_for(pieces, grain_for(cycles), [&](int64_t begin, int64_t end) {
      const PointMatrices sums(piece_filters, across);
      for (int64_t piece = begin; piece < end; ++piece) {
        const int64_t filter = piece % down * piece_filters;
        const int64_t channel = piece / down * across;
        const int64_t height = std::min(piece_filters, conv_.filters - filter);
        const int64_t channels = std::min(across, conv_.channels - channel);
        for (int64_t point = 0; point < points; ++point) {
          kernel_.multiply({gradients.at(point) + filter, std::span(filters).first(height), steps},
                           {patches.at(point) + channel, round_up(channels, kernel_.lanes), width,
                            patches.row_step(), width},
                           {sums.at(point), rows.data()});
        }
        for (int64_t i = 0; i < height; ++i) {
          float* const to = result + ((filter + i) * conv_.channels + channel) * taps;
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
