// Layer norm and RMS norm. A team reads its row again for each pass, from the cache.

#include "backends/cuda/kernels.h"
#include "backends/cuda/norms/channels.h"

namespace weft::cuda {
namespace {

template <class T, int Width>
struct Rows {
  using Pack = std::array<T, Width>;

  Rows(const View& matrix, const View* weights, bool is_centred)
      : teams(matrix.shape[0], matrix.shape[1]),
        length(matrix.shape[1]),
        x(&matrix, length),
        weight(weights, length),
        centred(is_centred) {}

  /// Calls `visit(at, column, count)` for each of this thread's packs.
  template <class Visit>
  __device__ void for_each_pack(int64_t row, bool exists, const Visit& visit) const {
    for (const int64_t column : teams.each_pack(exists ? length : 0)) {
      visit(row * length + column, column, at_most<Width>(length - column));
    }
  }

  /// A row's mean distance from `centre`, and its mean squared distance.
  [[nodiscard]] __device__ Pair<T> moments(int64_t row, bool exists, T centre) const {
    Pair<T> total{};
    for_each_pack(row, exists, [&](int64_t at, int64_t /*column*/, int count) {
      const Pack values = x.load(at, count);
      Pair<T> of_pack{};
#pragma unroll
      for (int i = 0; i < Width; ++i) {
        const T gap = i < count ? values[i] - centre : 0;
        of_pack = of_pack + Pair<T>{gap, gap * gap};
      }
      total = total + of_pack;
    });
    total = teams.reduce(total);
    return {total.first / static_cast<T>(length), total.second / static_cast<T>(length)};
  }

  RowTeams<Width> teams;
  int64_t length;
  PackedRows<T, Width> x;
  PackedRows<T, Width> weight;
  bool centred;
};

template <class T, int Width>
__global__ void __launch_bounds__(block_threads)
    normalise_rows(const Rows<T, Width> rows, double eps, const PackedRows<T, Width> bias,
                   const PackedRows<T, Width> y, Pair<T>* statistics) {
  rows.teams.for_each_row([&](int64_t row, bool exists) {
    // The second pass also mends the first one's rounding, so that a constant row comes out as 0.
    const T rough_mean = rows.centred ? rows.moments(row, exists, 0).first : 0;
    const Pair<T> around = rows.moments(row, exists, rough_mean);
    const T error = rows.centred ? around.first : 0;
    const T mean = rough_mean + error;
    const T scale = inverse_deviation(Largest()(around.second - error * error, T{0}), eps);
    if (exists && rows.teams.leads()) statistics[row] = {mean, scale};

    rows.for_each_pack(row, exists, [&](int64_t at, int64_t column, int count) {
      std::array<T, Width> values = rows.x.load(at, count);
      const std::array<T, Width> weights = rows.weight.load(column, count, 1);
      // Adding -0 changes nothing, not even a zero's sign.
      const std::array<T, Width> biases = bias.load(column, count, -T{0});
#pragma unroll
      for (int i = 0; i < Width; ++i)
        values[i] = fma((values[i] - mean) * scale, weights[i], biases[i]);
      y.store(at, count, values);
    });
  });
}

template <class T, int Width>
__global__ void __launch_bounds__(block_threads)
    differentiate_rows(const Rows<T, Width> rows, const Pair<T>* statistics,
                       const PackedRows<T, Width> gradient, const PackedRows<T, Width> result) {
  rows.teams.for_each_row([&](int64_t row, bool exists) {
    const T mean = statistics[row].first;
    const T scale = statistics[row].second;
    // The gradient of each standardised value, and that value.
    const auto load = [&](int64_t at, int64_t column, int count) {
      const std::array<T, Width> g = gradient.load(at, count);
      const std::array<T, Width> values = rows.x.load(at, count);
      const std::array<T, Width> weights = rows.weight.load(column, count, 1);
      std::array<Pair<T>, Width> pairs{};
#pragma unroll
      for (int i = 0; i < Width; ++i) {
        if (i < count) pairs[i] = {g[i] * weights[i], (values[i] - mean) * scale};
      }
      return pairs;
    };

    Pair<T> sums{};
    rows.for_each_pack(row, exists, [&](int64_t at, int64_t column, int count) {
      const std::array<Pair<T>, Width> pairs = load(at, column, count);
#pragma unroll
      for (int i = 0; i < Width; ++i)
        sums = sums + Pair<T>{pairs[i].first, pairs[i].first * pairs[i].second};
    });
    sums = rows.teams.reduce(sums);
    const T through_mean = rows.centred ? sums.first / static_cast<T>(rows.length) : 0;
    const T through_variance = sums.second / static_cast<T>(rows.length);

    rows.for_each_pack(row, exists, [&](int64_t at, int64_t column, int count) {
      const std::array<Pair<T>, Width> pairs = load(at, column, count);
      std::array<T, Width> values{};
#pragma unroll
      for (int i = 0; i < Width; ++i)
        values[i] = (pairs[i].first - through_mean - pairs[i].second * through_variance) * scale;
      result.store(at, count, values);
    });
  });
}

}  // namespace

void run(Gpu& gpu, const kernel::RowNorm& op, Views in, Views out) {
  visit_packs(in[0].dtype, [&]<class T, int Width>() {
    const Rows<T, Width> rows(in[0], in.optional(1), op.centred);
    launch(gpu, normalise_rows<T, Width>, rows.teams.grid(), rows, op.eps,
           PackedRows<T, Width>(in.optional(2), rows.length),
           PackedRows<T, Width>(&out[0], rows.length), out[1].as<Pair<T>>());
  });
}

void run(Gpu& gpu, const kernel::RowNormBackward& op, Views in, Views out) {
  const View& gradient = in[0];
  const View& x = in[1];
  if (const View* const sums = out.optional(1)) {
    sum_channels(gpu, {.x = &x, .gradient = &gradient, .row_statistics = in[2].data},
                 {x.shape[0], x.shape[1], 1}, sums->data);
  }
  if (out.optional(0) == nullptr) return;
  visit_packs(x.dtype, [&]<class T, int Width>() {
    const Rows<T, Width> rows(x, in.optional(3), op.centred);
    launch(gpu, differentiate_rows<T, Width>, rows.teams.grid(), rows, in[2].as<const Pair<T>>(),
           PackedRows<T, Width>(&gradient, rows.length),
           PackedRows<T, Width>(&out[0], rows.length));
  });
}

}  // namespace weft::cuda
