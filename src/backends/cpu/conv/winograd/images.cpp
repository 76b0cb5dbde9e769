// At each point, results [tiles, outputs] = patches [tiles, inputs] times kernels [inputs, outputs]
//
// With many tiles, the kernels are transformed once and each thread takes blocks of tiles through
// all three steps. With few, transformed kernels would be read too seldom to pay for storing them,
// so each thread transforms those of its own outputs as it multiplies.

#include "backends/cpu/conv/winograd/winograd.h"

#include <atomic>

#include "backends/cpu/conv/winograd/fused.h"
#include "backends/cpu/conv/winograd/tiles.h"
#include "backends/cpu/copy.h"
#include "backends/cpu/gemm/microkernel.h"
#include "backends/cpu/gemm/planning.h"

namespace weft::cpu::winograd {
namespace {

constexpr int64_t few_tiles = 256;

class Problem {
 public:
  Problem(int64_t batch, Images<const float> x, Images<float> y, Size2d padding, Kernels kernels,
          const float* bias)
      : tiles(batch, y.size),
        inputs(x.channels),
        outputs(y.channels),
        kernels(kernels),
        x_(x),
        y_(y),
        padding_(padding),
        bias_(bias),
        zeros_(static_cast<size_t>(inputs)) {}

  [[nodiscard]] Pixels<const float, patch_side> patch(int64_t tile) const {
    return tiles.square<patch_side>(tile, x_, padding_, zeros_.data());
  }

  void write_tiles(Range block, Range channels, const PointMatrices& results) {
    const Scratch<float> discarded(channels.count);
    const float* const bias = bias_ != nullptr ? bias_ + channels.first : nullptr;
    for (int64_t i = 0; i < block.count; ++i) {
      const auto tile =
          tiles.square<tile_side>(block.first + i, y_, 0, discarded.data(), channels.first);
      if (!transforms.to_tile(results.row(i), channels.count, bias, tile)) finite_ = false;
    }
  }

  [[nodiscard]] bool wrote_only_finite() const { return finite_; }

  Tiles tiles;
  int64_t inputs;
  int64_t outputs;
  Kernels kernels;
  Transforms transforms = Transforms::active();

 private:
  Images<const float> x_;
  Images<float> y_;
  Size2d padding_;
  const float* bias_;
  Vector<float> zeros_;
  std::atomic<bool> finite_ = true;
};

class ManyTiles {
 public:
  explicit ManyTiles(Problem& problem)
      : p_(problem),
        width_(kernel_.panel_width(p_.outputs)),
        panels_(ceil_div(p_.outputs, width_)),
        depth_(even_part(p_.inputs, most_depth)),
        steps_(spaced_offsets(depth_, 1)),
        kernels_(panels_ * p_.inputs, width_) {}

  void run() const {
    transform_kernels();
    // Larger kernels come from farther away, and need more tiles to pay for the trip.
    const int64_t wanted = p_.inputs * p_.outputs <= int64_t{128} * 128 ? 24 : 96;
    const int64_t count = p_.tiles.count();
    const int64_t blocks = std::min(round_up(ceil_div(count, wanted), get_num_threads()), count);
    const int64_t size = ceil_div(count, blocks);
    const int64_t group = even_part(panels_, std::max<int64_t>(1, 64 / width_)) * width_;
    parallel_for(blocks, 1, [&](int64_t begin, int64_t end) {
      const PointMatrices patches(size, odd_lines(p_.inputs));
      const PointMatrices results(size, group);
      for (int64_t i = begin; i < end; ++i) {
        const int64_t first = count * i / blocks;
        const Range block{first, count * (i + 1) / blocks - first};
        for (int64_t tile = 0; tile < block.count; ++tile) {
          p_.transforms.from_patch(p_.patch(first + tile), p_.inputs, patches.row(tile));
        }
        for (int64_t output = 0; output < p_.outputs; output += group) {
          const Range outputs{output, std::min(group, p_.outputs - output)};
          multiply(patches, block.count, outputs, results);
          p_.write_tiles(block, outputs, results);
        }
      }
    });
  }

 private:
  /// Inputs in one chain of multiply-adds.
  static constexpr int64_t most_depth = 128;

  void transform_kernels() const {
    parallel_for(panels_ * p_.inputs, grain_for(32 * width_), [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end;) {
        const int64_t input = row % p_.inputs;
        const int64_t output = row / p_.inputs * width_;
        const int64_t inputs = std::min(p_.inputs - input, end - row);
        p_.transforms.from_kernels(p_.kernels.from(input, output), inputs,
                                   std::min(width_, p_.outputs - output), width_,
                                   kernels_.row(row));
        row += inputs;
      }
    });
  }

  void multiply(const PointMatrices& patches, int64_t tiles, Range outputs,
                const PointMatrices& results) const {
    const Vector<int64_t> patch_rows = spaced_offsets(tiles, patches.row_step());
    const Vector<int64_t> result_rows = spaced_offsets(tiles, results.row_step());
    // Whole vectors, so that `to_tile` reads nothing stale.
    const int64_t columns = round_up(outputs.count, kernel_.lanes);
    for (int64_t input = 0; input < p_.inputs; input += depth_) {
      const Points kernels = kernels_.row(outputs.first / width_ * p_.inputs + input);
      const auto steps = std::span(steps_).first(std::min(depth_, p_.inputs - input));
      for (int64_t point = 0; point < points; ++point) {
        kernel_.multiply({.data = patches.at(point) + input,
                          .rows = patch_rows,
                          .columns = steps,
                          .column_step = 1},
                         {kernels.at(point), columns, width_, width_, p_.inputs * width_},
                         {results.at(point), result_rows.data(), input > 0});
      }
    }
  }

  Problem& p_;
  Microkernel<float> kernel_ = Microkernel<float>::active();
  int64_t width_;
  int64_t panels_;
  int64_t depth_;
  Vector<int64_t> steps_;
  PointMatrices kernels_;
};

/// A task transforms all the patches and kernels that it needs. To repeat another task's work costs
/// less than to fetch it from that core's cache.
class FewTiles {
 public:
  explicit FewTiles(Problem& problem) : p_(problem) {}

  void run() const {
    const Task size = quickest_task();
    const int64_t across = ceil_div(p_.outputs, size.outputs);
    const int64_t down = ceil_div(p_.tiles.count(), size.tiles);
    parallel_for(down * across, 1, [&](int64_t begin, int64_t end) {
      for (int64_t task = begin; task < end; ++task) {
        const int64_t tile = task / across * size.tiles;
        const int64_t output = task % across * size.outputs;
        run_task({tile, std::min(size.tiles, p_.tiles.count() - tile)},
                 {output, std::min(size.outputs, p_.outputs - output)});
      }
    });
  }

 private:
  /// They are read again for each panel of outputs.
  static constexpr int64_t most_patch_bytes = int64_t{6} << 20;

  struct Task {
    int64_t tiles;
    int64_t outputs;
  };

  /// Patches wait on memory, and to transform the kernels costs what six more tiles would.
  [[nodiscard]] int64_t cycles(Task task) const {
    return 4 * task.tiles * transform_cycles(p_.inputs) +
           multiply_add_cycles(points * (task.tiles + 6) * p_.inputs * task.outputs);
  }

  /// Of the ways to give each thread one, or more if its patches would be too large.
  [[nodiscard]] Task quickest_task() const {
    Task best{p_.tiles.count(), p_.outputs};
    const int64_t threads = std::min<int64_t>(cycles(best) / grain_for(1), get_num_threads());
    for (int64_t down = 1; down <= threads; ++down) {
      const Task task{ceil_div(p_.tiles.count(), down),
                      round_up(ceil_div(p_.outputs, threads / down), product_.lanes)};
      if (cycles(task) < cycles(best)) best = task;
    }
    const int64_t fitting = most_patch_bytes / (points * p_.inputs * int64_t{sizeof(float)});
    return {even_part(best.tiles, std::max<int64_t>(fitting, 32)), best.outputs};
  }

  /// With very few tiles, what matters is that a chunk's kernels stay in L1. With more, it is to
  /// revisit the results less.
  [[nodiscard]] int64_t depth() const {
    const int64_t fitting_l1 = product_.lanes > 8 ? 16 : 32;
    return even_part(p_.inputs, p_.tiles.count() > 16 ? 64 : fitting_l1, product_.lanes);
  }

  void run_task(Range block, Range outputs) const {
    const int64_t step = odd_lines(block.count * depth());
    const Scratch<float> space(ceil_div(p_.inputs, depth()) * points * step);
    const Patches patches{space.data(), block.count, p_.inputs, depth(), step};
    for (int64_t tile = 0; tile < block.count; ++tile) {
      auto patch = p_.patch(block.first + tile);
      for (int64_t input = 0; input < p_.inputs; input += patches.depth) {
        const int64_t count = std::min(patches.depth, p_.inputs - input);
        p_.transforms.from_patch(patch, count, patches.from(tile, input));
        for (const float*& pixel : patch) pixel += count;
      }
    }

    const PointMatrices results(block.count, product_.width);
    for (int64_t done = 0; done < outputs.count; done += product_.width) {
      const Range panel{outputs.first + done, std::min(product_.width, outputs.count - done)};
      product_.multiply(patches, p_.kernels.from(0, panel.first), panel.count, results.row(0));
      p_.write_tiles(block, panel, results);
    }
  }

  Problem& p_;
  FusedProduct product_ = FusedProduct::active();
};

bool solve(Problem& problem) {
  problem.tiles.count() <= few_tiles ? FewTiles(problem).run() : ManyTiles(problem).run();
  return problem.wrote_only_finite();
}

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
  Problem problem{conv.batch,
                  {x.as<float>(), conv.in, conv.channels},
                  {y.as<float>(), conv.out, conv.filters},
                  conv.window.padding,
                  {kernels.data<float>(), taps, conv.channels * taps, false},
                  data_or_null<float>(bias)};
  return solve(problem);
}

bool input_gradient(const ConvGeometry& conv, const View& g, const View& weight, const View& dx) {
  const StagedInput kernels(weight, working_layout(weight));
  Problem problem{conv.batch,
                  {g.as<float>(), conv.out, conv.filters},
                  {dx.as<float>(), conv.in, conv.channels},
                  {2 - conv.window.padding.height, 2 - conv.window.padding.width},
                  {kernels.data<float>(), conv.channels * taps, taps, true},
                  nullptr};
  return solve(problem);
}

}  // namespace weft::cpu::winograd
