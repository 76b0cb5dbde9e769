// Each thread turns one Philox block into elements, with the CPU's own arithmetic, so that uniform
// draws agree bit for bit.

#include "backends/cuda/device/random.h"

#include "backends/cuda/copy.h"
#include "backends/cuda/device/elements.h"
#include "backends/cuda/device/offsets.h"
#include "backends/cuda/device/threads.h"
#include "backends/cuda/kernels.h"
#include "backends/cuda/launch.h"
#include "backends/cuda/scan.h"
#include "core/dtype.h"

namespace weft::cuda {
namespace {

template <class T>
constexpr int draws_per_block = sizeof(RandomBlock) / sizeof(T);

template <class T>
using Draws = std::array<T, draws_per_block<T>>;

/// Draws in [0, 1), each with `bits` random bits.
template <class T>
__device__ Draws<T> unit_draws(RandomStream stream, int64_t block, int bits) {
  const auto scaled = [&](auto word) { return unit_draw<T>(word, bits); };
  const auto [a, b, c, d] = philox(stream, static_cast<uint64_t>(block));
  if constexpr (sizeof(T) == 4) {
    return {scaled(a), scaled(b), scaled(c), scaled(d)};
  } else {
    return {scaled(uint64_t{a} << 32 | b), scaled(uint64_t{c} << 32 | d)};
  }
}

template <class T>
struct UniformDraws {
  __device__ Draws<T> operator()(const Reals<T>& y, int64_t block) const {
    Draws<T> values = unit_draws<T>(stream, block, bits);
    y.visit([&]<class Stored>(const Stored* /*stored*/) {
#pragma unroll
      for (T& value : values) {
        value = cast<T>(cast<Stored>(low + value * (high - low)));
        // Rounding can reach `high`, which the interval leaves out.
        if (!(value < high)) value = low;
      }
    });
    return values;
  }

  RandomStream stream;
  T low;
  T high;
  int bits;
};

template <class T>
struct NormalDraws {
  __device__ Draws<T> operator()(const Reals<T>& /*y*/, int64_t block) const {
    Draws<T> values = unit_draws<T>(stream, block, std::numeric_limits<T>::digits);
#pragma unroll
    for (size_t i = 0; i < values.size(); i += 2) {
      const T radius = sqrt(log(1 - values[i]) * -2) * stddev;
      T sine = 0;
      T cosine = 0;
      if constexpr (sizeof(T) == 4) {
        sincospif(2 * values[i + 1], &sine, &cosine);
      } else {
        sincospi(2 * values[i + 1], &sine, &cosine);
      }
      values[i] = fma(radius, cosine, mean);
      values[i + 1] = fma(radius, sine, mean);
    }
    return values;
  }

  RandomStream stream;
  T mean;
  T stddev;
};

template <class T, class Distribution>
__global__ void draw_reals(Distribution distribution, Reals<T> y, int64_t count, bool packed) {
  constexpr int width = draws_per_block<T>;
  for (const int64_t block : each_thread(ceil_div(count, width))) {
    const int64_t first = block * width;
    const Draws<T> values = distribution(y, block);
    if (packed && first + width <= count) {
      y.store_pack(first, values);
    } else {
      y.store_some(first, 1, at_most<width>(count - first), values);
    }
  }
}

template <class T, template <class> class Distribution>
void draw(Gpu& gpu, const Distribution<T>& distribution, const View& y) {
  launch(gpu, draw_reals<T, Distribution<T>>,
         thread_for_each(ceil_div(y.numel(), draws_per_block<T>)), distribution, y, y.numel(),
         has_aligned_packs(y, draws_per_block<T>));
}

__global__ void draw_integers(kernel::RandomIntegers op, int64_t* y, int64_t count) {
  const auto low = static_cast<uint64_t>(op.low);
  for (const int64_t i : each_thread(count)) {
    y[i] =
        static_cast<int64_t>(low + draw_below(static_cast<uint64_t>(op.high) - low, op.stream, i));
  }
}

__global__ void choose(const double* weights, const double* sums, int64_t choices,
                       const double* draws, Divisor samples, int64_t* y, int64_t count) {
  for (const int64_t i : each_thread(count)) {
    const int64_t row = samples.divide(i).quotient * choices;
    const double share = draws[i] * sums[row + choices - 1];
    int64_t found = first_where(choices - 1, [&](int64_t k) { return sums[row + k] > share; });
    // Sums that were rounded in different orders can differ where a weight is 0.
    while (found + 1 < choices && weights[row + found] == 0) ++found;
    while (found > 0 && weights[row + found] == 0) --found;
    y[i] = found;
  }
}

}  // namespace

void run(Gpu& gpu, const kernel::Uniform& op, Views /*in*/, Views out) {
  const DType dtype = out[0].dtype;
  const auto rounded = [&](double value) {
    return visit_dtype(dtype,
                       [&]<class Stored>() { return convert<double>(convert<Stored>(value)); });
  };
  visit_float_dtype(dtype, [&]<class T>() {
    draw(gpu,
         UniformDraws<T>{op.stream, static_cast<T>(rounded(op.low)),
                         static_cast<T>(rounded(op.high)), significand_bits(dtype)},
         out[0]);
  });
}

void run(Gpu& gpu, const kernel::Normal& op, Views /*in*/, Views out) {
  visit_float_dtype(out[0].dtype, [&]<class T>() {
    draw(gpu, NormalDraws<T>{op.stream, static_cast<T>(op.mean), static_cast<T>(op.stddev)},
         out[0]);
  });
}

void run(Gpu& gpu, const kernel::RandomIntegers& op, Views /*in*/, Views out) {
  launch(gpu, draw_integers, thread_for_each(out[0].numel()), op, out[0].as<int64_t>(),
         out[0].numel());
}

void run(Gpu& gpu, const kernel::Categorical& /*op*/, Views in, Views out) {
  const StagedInput weights(gpu, in[0], contiguous_layout(in[0].shape, float64));
  const StagedInput draws(gpu, in[1], contiguous_layout(in[1].shape, float64));
  const Scratch<double> sums(gpu, in[0].numel());
  running_sums(gpu, weights.view(), sums.view(weights.view()));
  launch(gpu, choose, thread_for_each(out[0].numel()), weights.data<double>(), sums.data(),
         in[0].shape.back(), draws.data<double>(), Divisor(out[0].shape.back()),
         out[0].as<int64_t>(), out[0].numel());
}

}  // namespace weft::cuda
