#include "backends/cuda/kernels.h"
#include "backends/cuda/norms/channels.h"

namespace weft::cuda {
namespace {

/// Both the result and the gradient of x are `of_gradient * g + of_x * (x - mean) + constant`.
template <class T>
struct Line {
  T of_gradient;
  T of_x;
  T mean;
  T constant;
};

template <class T>
struct Channels {
  [[nodiscard]] __device__ Line<T> line(int64_t channel, bool backward) const {
    const T scale = inverse_deviation(variance[channel], eps);
    const T slope = weight != nullptr ? scale * weight[channel] : scale;
    if (!backward) return {0, slope, mean[channel], bias != nullptr ? bias[channel] : 0};
    if (sums == nullptr) return {slope, 0, 0, 0};
    return {slope, -slope * scale * (sums[channel] / size), mean[channel],
            -slope * (sums[count + channel] / size)};
  }

  const T* mean;
  const T* variance;
  const T* weight;
  double eps;
  const T* bias = nullptr;
  /// The gradients of weight and bias, if that of x flows through the moments.
  const T* sums = nullptr;
  int64_t count = 0;
  /// The elements in each.
  T size = 0;
};

template <class T, int Width>
__global__ void __launch_bounds__(block_threads)
    apply_lines(const ChannelWalk<Width> walk, const Channels<T> channels,
                const PackedRows<T, Width> gradient, const PackedRows<T, Width> x,
                const PackedRows<T, Width> result) {
  for (const int64_t block : each_block(walk.blocks())) {
    const auto [part, tile] = walk.tiles.divide(block);
    std::array<Line<T>, Width> lines{};
#pragma unroll
    for (int i = 0; i < Width; ++i) {
      lines[i] = i < walk.pack_channels()
                     ? channels.line(walk.channel(tile, i), static_cast<bool>(gradient))
                     : lines[0];
    }
    walk.for_each_pack(tile, part, [&](int64_t at, int count, int64_t /*row*/) {
      const std::array<T, Width> g = gradient.load(at, count);
      std::array<T, Width> values = x.load(at, count);
#pragma unroll
      for (int i = 0; i < Width; ++i) {
        const Line<T>& line = lines[i];
        values[i] =
            fma(line.of_gradient, g[i], fma(line.of_x, values[i] - line.mean, line.constant));
      }
      result.store(at, count, values);
    });
  }
}

template <class T, int Width>
void apply(Gpu& gpu, const Channels<T>& channels, const View* gradient, const View* x,
           const View& result) {
  const ChannelWalk<Width> walk(result.shape, INT64_MAX);
  const auto rows = [&](const View* view) { return PackedRows<T, Width>(view, walk.pitch()); };
  launch(gpu, apply_lines<T, Width>, block_for_each(walk.blocks()), walk, channels, rows(gradient),
         rows(x), rows(&result));
}

template <class T>
const T* elements_of(const View* view) {
  return view != nullptr ? view->as<T>() : nullptr;
}

int64_t channel_size(const View& x) { return x.shape[0] * x.shape[2]; }

}  // namespace

void run(Gpu& gpu, const kernel::ChannelMoments& /*op*/, Views in, Views out) {
  const View& x = in[0];
  std::byte* const mean = out[0].data;
  std::byte* const variance = mean + x.shape[1] * element_size(out[0].dtype);
  sum_channels(gpu, {.x = &x, .divisor = channel_size(x)}, x.shape, mean);
  sum_channels(gpu, {.x = &x, .squares = true, .mean = mean, .divisor = channel_size(x)}, x.shape,
               variance);
}

void run(Gpu& gpu, const kernel::BatchNorm& op, Views in, Views out) {
  visit_packs(in[0].dtype, [&]<class T, int Width>() {
    const Channels<T> channels{in[1].as<T>(), in[2].as<T>(), elements_of<T>(in.optional(3)), op.eps,
                               elements_of<T>(in.optional(4))};
    apply<T, Width>(gpu, channels, nullptr, &in[0], out[0]);
  });
}

void run(Gpu& gpu, const kernel::BatchNormBackward& op, Views in, Views out) {
  const View& gradient = in[0];
  const View& x = in[1];
  sum_channels(
      gpu,
      {.x = &x, .gradient = &gradient, .mean = in[2].data, .variance = in[3].data, .eps = op.eps},
      x.shape, out[1].data);
  if (out.optional(0) == nullptr) return;
  visit_packs(x.dtype, [&]<class T, int Width>() {
    const Channels<T> channels{.mean = in[2].as<T>(),
                               .variance = in[3].as<T>(),
                               .weight = elements_of<T>(in.optional(4)),
                               .eps = op.eps,
                               .sums = op.own_moments ? out[1].as<T>() : nullptr,
                               .count = x.shape[1],
                               .size = static_cast<T>(channel_size(x))};
    apply<T, Width>(gpu, channels, &gradient, op.own_moments ? &x : nullptr, out[0]);
  });
}

}  // namespace weft::cuda
