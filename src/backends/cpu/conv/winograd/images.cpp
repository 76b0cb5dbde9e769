// At each point, results [tiles, outputs] = patches [tiles, inputs] times kernels [inputs, outputs]
//
// With many tiles, the kernels are transformed once and each thread takes blocks of tiles through
// all three steps. With few, transformed kernels would be read only once, from far memory, so each
// thread instead takes some outputs and transforms their kernels as it needs them. With very few,
// the transformed kernels never leave the registers.

#include "backends/cpu/conv/winograd/winograd.h"

#include <atomic>

#include "backends/cpu/conv/winograd/fused.h"
#include "backends/cpu/conv/winograd/tiles.h"
#include "backends/cpu/copy.h"
#include "backends/cpu/gemm/microkernel.h"
#include "backends/cpu/gemm/planning.h"

namespace weft::cpu::winograd {
namespace {

/// Inputs in one chain of multiply-adds.
constexpr int64_t most_depth = 128;
constexpr int64_t few_tiles = 96;
constexpr int64_t most_fused_tiles = 8;

struct Problem {
  int64_t batch;
  Images<const float> x;
  Images<float> y;
  Size2d padding;
  Kernels kernels;
  const float* bias;
};

class Convolution {
 public:
  explicit Convolution(const Problem& problem)
      : p_(problem),
        tiles_(p_.batch, p_.y.size),
        inputs_(p_.x.channels),
        outputs_(p_.y.channels),
        width_(panel_width()),
        panels_(ceil_div(outputs_, width_)),
        depth_(even_part(inputs_, most_depth)),
        steps_(spaced_offsets(depth_, 1)),
        zeros_(static_cast<size_t>(inputs_)) {}

  [[nodiscard]] bool run() {
    if (tiles_.count() <= most_fused_tiles && fused_.add != nullptr && !p_.kernels.flipped) {
      run_fused();
    } else if (tiles_.count() <= few_tiles) {
      run_by_outputs();
    } else {
      run_by_tiles();
    }
    return finite_;
  }

 private:
  struct Range {
    int64_t first;
    int64_t count;
  };

  /// Narrower than is best, if the threads would otherwise run out of panels.
  [[nodiscard]] int64_t panel_width() const {
    const int64_t best = kernel_.panel_width(outputs_);
    if (tiles_.count() > few_tiles) return best;
    return std::min(best, round_up(ceil_div(outputs_, get_num_threads()), kernel_.lanes));
  }

  void run_by_tiles() {
    const PointMatrices kernels(panels_ * inputs_, width_);
    parallel_for(panels_ * inputs_, grain_for(32 * width_), [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end;) {
        const Range inputs{row % inputs_, std::min(inputs_ - row % inputs_, end - row)};
        transform_kernels(inputs, row / inputs_, kernels.row(row));
        row += inputs.count;
      }
    });

    // Larger kernels come from farther away, and need more tiles to pay for the trip.
    const int64_t wanted = inputs_ * outputs_ <= int64_t{128} * 128 ? 24 : few_tiles;
    const int64_t count = tiles_.count();
    const int64_t blocks = std::min(round_up(ceil_div(count, wanted), get_num_threads()), count);
    const int64_t size = ceil_div(count, blocks);
    const int64_t group = even_part(panels_, std::max<int64_t>(1, 64 / width_)) * width_;
    parallel_for(blocks, 1, [&](int64_t begin, int64_t end) {
      const PointMatrices patches(size, odd_lines(inputs_));
      const PointMatrices results(size, group);
      for (int64_t i = begin; i < end; ++i) {
        const int64_t first = count * i / blocks;
        const Range block{first, count * (i + 1) / blocks - first};
        transform_patches(block, patches, 0);
        for (int64_t output = 0; output < outputs_; output += group) {
          const int64_t outputs = std::min(group, outputs_ - output);
          for (int64_t input = 0; input < inputs_; input += depth_) {
            multiply(patches, {0, block.count}, input,
                     kernels.row(output / width_ * inputs_ + input), inputs_, outputs, results);
          }
          write_tiles(block, {output, outputs}, results);
        }
      }
    });
  }

  void run_by_outputs() {
    const Range all{0, tiles_.count()};
    const PointMatrices patches(all.count, odd_lines(inputs_));
    parallel_for(all.count, transform_grain(inputs_), [&](int64_t begin, int64_t end) {
      transform_patches({begin, end - begin}, patches, begin);
    });

    // Each cut of the tiles transforms the kernels again, so it is made only for idle threads.
    const int64_t size =
        std::max<int64_t>(ceil_div(all.count, ceil_div(get_num_threads(), panels_)), 4);
    const int64_t cuts = ceil_div(all.count, size);
    const int64_t cycles = multiply_add_cycles(points * (size + 4) * inputs_ * width_);
    parallel_for(panels_ * cuts, grain_for(cycles), [&](int64_t begin, int64_t end) {
      const PointMatrices kernels(depth_, width_);
      const PointMatrices results(size, width_);
      for (int64_t task = begin; task < end; ++task) {
        const int64_t panel = task / cuts;
        const Range block{task % cuts * size, std::min(size, all.count - task % cuts * size)};
        const int64_t count = std::min(width_, outputs_ - panel * width_);
        for (int64_t input = 0; input < inputs_; input += depth_) {
          transform_kernels({input, std::min(depth_, inputs_ - input)}, panel, kernels.row(0));
          multiply(patches, block, input, kernels.row(0), depth_, count, results);
        }
        write_tiles(block, {panel * width_, count}, results);
      }
    });
  }

  void run_fused() {
    const Range all{0, tiles_.count()};
    const Scratch<float> patches(all.count * inputs_ * points);
    parallel_for(all.count, transform_grain(inputs_), [&](int64_t begin, int64_t end) {
      const PointMatrices patch(1, odd_lines(inputs_));
      for (int64_t tile = begin; tile < end; ++tile) {
        transform_patches({tile, 1}, patch, 0);
        kernel_.pack({patch.at(0), 1, patch.row(0).step}, inputs_, points, points,
                     &patches[tile * inputs_ * points]);
      }
    });

    const int64_t lanes = kernel_.lanes;
    const int64_t cycles = multiply_add_cycles(points * (all.count + 4) * inputs_ * lanes);
    parallel_for(ceil_div(outputs_, lanes), grain_for(cycles), [&](int64_t begin, int64_t end) {
      const PointMatrices results(round_up(all.count, FusedProduct::tile_group), lanes);
      for (int64_t first = begin * lanes; first < end * lanes; first += lanes) {
        const Range outputs{first, std::min(lanes, outputs_ - first)};
        std::fill_n(results.at(0), points * results.row(0).step, 0);
        Kernels kernels = p_.kernels;
        kernels.data += first * kernels.output_step;
        fused_.add(kernels, inputs_, outputs.count, patches.data(), all.count, results.row(0));
        write_tiles(all, outputs, results);
      }
    });
  }

  void transform_patches(Range block, const PointMatrices& patches, int64_t first_row) const {
    for (int64_t i = 0; i < block.count; ++i) {
      transforms_.from_patch(
          tiles_.square<patch_side>(block.first + i, p_.x, p_.padding, zeros_.data()), inputs_,
          patches.row(first_row + i));
    }
  }

  void transform_kernels(Range inputs, int64_t panel, Points to) const {
    Kernels kernels = p_.kernels;
    kernels.data += inputs.first * kernels.input_step + panel * width_ * kernels.output_step;
    transforms_.from_kernels(kernels, inputs.count, std::min(width_, outputs_ - panel * width_),
                             width_, to);
  }

  /// One pass along the inputs. The panels of `kernels` are `panel_rows` apart.
  void multiply(const PointMatrices& patches, Range rows, int64_t first_input, Points kernels,
                int64_t panel_rows, int64_t outputs, const PointMatrices& results) const {
    const Vector<int64_t> patch_rows = spaced_offsets(rows.count, patches.row_step());
    const Vector<int64_t> result_rows = spaced_offsets(rows.count, results.row_step());
    const int64_t first = rows.first * patches.row_step() + first_input;
    const auto steps = std::span(steps_).first(std::min(depth_, inputs_ - first_input));
    for (int64_t point = 0; point < points; ++point) {
      // Whole vectors, so that `to_tile` reads nothing stale.
      kernel_.multiply({patches.at(point) + first, patch_rows, steps},
                       {kernels.at(point), round_up(outputs, kernel_.lanes), width_, width_,
                        panel_rows * width_},
                       {results.at(point), result_rows.data(), first_input > 0});
    }
  }

  void write_tiles(Range block, Range outputs, const PointMatrices& results) {
    const Scratch<float> discarded(outputs.count);
    const float* const bias = p_.bias != nullptr ? p_.bias + outputs.first : nullptr;
    for (int64_t i = 0; i < block.count; ++i) {
      const auto tile =
          tiles_.square<tile_side>(block.first + i, p_.y, 0, discarded.data(), outputs.first);
      if (!transforms_.to_tile(results.row(i), outputs.count, bias, tile)) finite_ = false;
    }
  }

  const Problem& p_;
  Microkernel<float> kernel_ = Microkernel<float>::active();
  Transforms transforms_ = Transforms::active();
  FusedProduct fused_ = FusedProduct::active();
  Tiles tiles_;
  int64_t inputs_;
  int64_t outputs_;
  int64_t width_;
  int64_t panels_;
  int64_t depth_;
  Vector<int64_t> steps_;
  Vector<float> zeros_;
  std::atomic<bool> finite_ = true;
};

}  // namespace

bool pays(const ConvGeometry& conv, DType dtype) {
  const kernel::Window& window = conv.window;
  if (dtype == float64 || conv.groups != 1 || window.size != Size2d(3) ||
      window.stride != Size2d(1) || window.dilation != Size2d(1) ||
      std::min(conv.channels, conv.filters) < 16) {
    return false;
  }
  const int64_t pairs = conv.channels * conv.filters;
  const int64_t tiles = Tiles(conv.batch, conv.out).count();
  // Transforming the kernels costs what a few more tiles would.
  const int64_t cycles = multiply_add_cycles((tiles + 3) * points * pairs) +
                         tiles * transform_cycles(conv.channels + conv.filters);
  const int64_t pixels = conv.batch * conv.out.height * conv.out.width;
  return 5 * cycles < 4 * multiply_add_cycles(pixels * taps * pairs);
}

bool convolve(const ConvGeometry& conv, const View& x, const View& weight, const View* bias,
              const View& y) {
  const StagedInput kernels(weight, working_layout(weight));
  const Problem problem{conv.batch,
                        {x.as<float>(), conv.in, conv.channels},
                        {y.as<float>(), conv.out, conv.filters},
                        conv.window.padding,
                        {kernels.data<float>(), taps, conv.channels * taps, false},
                        data_or_null<float>(bias)};
  return Convolution(problem).run();
}

bool input_gradient(const ConvGeometry& conv, const View& g, const View& weight, const View& dx) {
  const StagedInput kernels(weight, working_layout(weight));
  const Problem problem{conv.batch,
                        {g.as<float>(), conv.out, conv.filters},
                        {dx.as<float>(), conv.in, conv.channels},
                        {2 - conv.window.padding.height, 2 - conv.window.padding.width},
                        {kernels.data<float>(), conv.channels * taps, taps, true},
                        nullptr};
  return Convolution(problem).run();
}

}  // namespace weft::cpu::winograd
