// Convolution with a filter for each channel, and the gradient of its input. A block keeps some
// channels' filters in shared memory, and a thread has a pack of those at a few pixels.

#include "backends/cuda/conv/convolution.h"
#include "backends/cuda/conv/direction.h"
#include "backends/cuda/device/offsets.h"
#include "backends/cuda/device/packed_rows.h"
#include "backends/cuda/switches.h"

namespace weft::cuda {
namespace {

constexpr int pixels_a_thread = 4;
/// Those of a block then fit in shared memory, whatever the dtype.
constexpr int64_t most_taps = 81;
constexpr int most_tile_channels = 64;

template <class T, int Width>
struct Images {
  explicit Images(const View& view)
      : elements(view), packed(view.strides[1] == 1 && has_aligned_packs(view, Width)) {
    for (int d = 0; d < 4; ++d) {
      steps[d] = static_cast<int>(view.strides[d]);
      packed = packed && (d == 1 ? view.shape[d] : steps[d]) % Width == 0;
    }
  }

  [[nodiscard]] __device__ int at(int entry, int channel, int row, int column) const {
    return entry * steps[0] + channel * steps[1] + row * steps[2] + column * steps[3];
  }

  Reals<T> elements;
  std::array<int, 4> steps{};
  bool packed;
};

template <class T, int Width>
struct Plan {
  Images<T, Width> source;
  Images<T, Width> result;
  Images<T, 1> weight;
  Reals<T> bias;
  int64_t bias_step;
  Direction<int> down;
  Direction<int> across;
  int pixels;
  int channels;
  /// How many neighbouring threads have different channels.
  SmallDivisor lanes;
  SmallDivisor tiles;
};

template <class T, int Width, bool Spaced>
__global__ void __launch_bounds__(block_threads)
    filter_channels(const __grid_constant__ Plan<T, Width> plan) {
  using Pack = std::array<T, Width>;
  struct alignas(sizeof(Pack)) Weights {
    Pack values;
  };
  const int lanes = plan.lanes.value();
  const auto [run, tile] = plan.tiles.divide(static_cast<int>(blockIdx.x));
  const auto [sharer, lane] = plan.lanes.divide(thread_in_block());
  const int sharers = plan.lanes.divide(block_threads).quotient;
  const int channel = (tile * lanes + lane) * Width;
  const int count = at_most<Width>(plan.channels - channel);

  Weights* const filters = dynamic_shared<Weights>() + lane;
  for (int tap = sharer; tap < plan.down.taps.value() * plan.across.taps.value(); tap += sharers) {
    const auto [row, column] = plan.across.taps.divide(tap);
    filters[tap * lanes].values = plan.weight.elements.template load_some<Width>(
        plan.weight.at(channel, 0, row, column), plan.weight.steps[0], count);
  }
  __syncthreads();
  if (count <= 0) return;

  struct Pixel {
    int entry;
    int row;
    int column;
  };
  const int first = run * pixels_a_thread * sharers + sharer;
  std::array<Pixel, pixels_a_thread> own{};
  std::array<Pack, pixels_a_thread> sums{};
  const Pack biases = plan.bias.template load_some<Width>(channel * plan.bias_step, plan.bias_step,
                                                          plan.bias ? count : 0);
#pragma unroll
  for (int p = 0; p < pixels_a_thread; ++p) {
    const auto [rows, column] =
        plan.across.pixels.divide(std::min(first + p * sharers, plan.pixels - 1));
    const auto [entry, row] = plan.down.pixels.divide(rows);
    own[p] = {entry, row, column};
    sums[p] = biases;
  }

  const auto add_taps = [&](const auto& load) {
    for (int r = 0; r < plan.down.taps.value(); ++r) {
      for (int s = 0; s < plan.across.taps.value(); ++s) {
        std::array<Pack, pixels_a_thread> values{};
#pragma unroll
        for (int p = 0; p < pixels_a_thread; ++p) {
          const int row = plan.down.source_of(own[p].row, r, Spaced);
          const int column = plan.across.source_of(own[p].column, s, Spaced);
          if ((row | column) >= 0)
            values[p] = load(plan.source.at(own[p].entry, channel, row, column));
        }
        const Weights weights = filters[(r * plan.across.taps.value() + s) * lanes];
#pragma unroll
        for (int n = 0; n < pixels_a_thread * Width; ++n) {
          T& sum = sums[n / Width][n % Width];
          sum = fma(values[n / Width][n % Width], weights.values[n % Width], sum);
        }
      }
    }
  };
  // The choices are made outside of the loops, so that all pixels' loads are in flight at once.
  plan.source.elements.visit([&]<class Stored>(const Stored* /*stored*/) {
    const Reals<T> source(plan.source.elements.data, dtype_of<Stored>);
    if (plan.source.packed) {
      add_taps([&](int at) { return source.template load_pack<Width>(at); });
    } else {
      add_taps([&](int at) {
        return source.template load_some<Width>(at, plan.source.steps[1], count);
      });
    }
  });

#pragma unroll
  for (int p = 0; p < pixels_a_thread; ++p) {
    if (first + p * sharers >= plan.pixels) break;
    const int at = plan.result.at(own[p].entry, channel, own[p].row, own[p].column);
    if (plan.result.packed) {
      plan.result.elements.store_pack(at, sums[p]);
    } else {
      plan.result.elements.store_some(at, plan.result.steps[1], count, sums[p]);
    }
  }
}

template <class T, int Width>
void filter(Gpu& gpu, const Convolution& convolution, const View* bias) {
  const bool backwards = convolution.unknown == Unknown::x;
  const View& source = backwards ? convolution.y : convolution.x;
  const View& result = convolution.result();
  const int64_t channels = result.shape[1];
  const int lanes =
      Width == 1 ? 1 : power_of_two_from(ceil_div(channels, Width), most_tile_channels / Width);
  const Plan<T, Width> plan{Images<T, Width>(source),
                            Images<T, Width>(result),
                            Images<T, 1>(convolution.weight),
                            bias,
                            bias != nullptr ? bias->strides[0] : 0,
                            {convolution, &Size2d::height},
                            {convolution, &Size2d::width},
                            static_cast<int>(result.numel() / channels),
                            static_cast<int>(channels),
                            SmallDivisor(lanes),
                            SmallDivisor(ceil_div(channels, lanes * Width))};
  Grid grid = block_for_each(plan.tiles.value() *
                             ceil_div(plan.pixels, pixels_a_thread * block_threads / lanes));
  grid.shared_bytes = convolution.weight.numel() / channels * lanes * Width * sizeof(T);
  const bool spaced = backwards && convolution.window.stride != 1;
  launch(gpu, spaced ? filter_channels<T, Width, true> : filter_channels<T, Width, false>, grid,
         plan);
}

}  // namespace

bool suits_depthwise(const Convolution& convolution) {
  const Size2d size = convolution.window.size;
  return are_own_kernels_wanted() && convolution.is_depthwise() &&
         convolution.unknown != Unknown::weight && size.height * size.width <= most_taps &&
         convolution.is_within(INT32_MAX / 4);
}

void convolve_depthwise(Gpu& gpu, const Convolution& convolution, const View* bias) {
  const View& result = convolution.result();
  visit_float_dtype(result.dtype, [&]<class T>() {
    if (result.strides[1] >= result.strides[3]) return filter<T, 1>(gpu, convolution, bias);
    filter<T, widest_access / sizeof(T)>(gpu, convolution, bias);
  });
}

}  // namespace weft::cuda
