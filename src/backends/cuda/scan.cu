// A line is scanned by one thread, or by a warp, with a 64-bit total as on the CPU. When there are
// too few lines to fill the device they are cut into chunks: a first pass finds what each chunk
// does to a total, those are scanned in their turn, and a last pass starts each chunk from there.

#include "backends/cuda/scan.h"

#include "backends/cuda/copy.h"
#include "backends/cuda/device/elements.h"
#include "backends/cuda/device/offsets.h"
#include "backends/cuda/device/reduce.h"
#include "backends/cuda/kernels.h"
#include "backends/cuda/launch.h"

namespace weft::cuda {
namespace {

using kernel::Recurrence;

/// The neighbours that a thread takes at a time.
constexpr int run_length = 4;

/// What some elements do to the total before them. Only a linear recurrence has a `factor`.
template <Recurrence Kind, class T>
struct Effect {
  static __device__ Effect none() { return {Kind == Recurrence::product ? T{1} : T{0}, 1}; }

  [[nodiscard]] __device__ Effect then(Effect next) const {
    if constexpr (Kind == Recurrence::sum) return {Sum()(value, next.value), 1};
    if constexpr (Kind == Recurrence::product) return {Product()(value, next.value), 1};
    return {Sum()(Product()(value, next.factor), next.value), Product()(factor, next.factor)};
  }
  [[nodiscard]] __device__ Effect of_lane(int lane) const {
    return {shuffle_from(value, lane), Kind == Recurrence::linear ? shuffle_from(factor, lane) : 1};
  }

  T value;
  T factor;
};

/// A dense tensor as [outer, length, inner], to be scanned along its middle.
struct Lines {
  int64_t outer;
  int64_t length;
  int64_t inner;
  bool reverse;
};

template <class T>
struct Pass {
  Lines lines;
  Divisor inner;
  Divisor chunks;
  int64_t chunk_length;
  /// The threads of a chunk: 1, or a warp.
  int lanes;

  Elements<T> x;
  Elements<T> links;
  /// Absent in the first pass.
  Elements<T> y;
  // These are [outer, chunks, inner]. The first pass writes two, and the last reads one.
  T* chunk_values;
  T* chunk_factors;
  const T* totals;
};

template <Recurrence Kind, class T>
__global__ void scan_chunks(const __grid_constant__ Pass<T> pass, int64_t count) {
  using Total = Effect<Kind, T>;
  const Lines& lines = pass.lines;
  const int64_t step = lines.reverse ? -lines.inner : lines.inner;
  const int lane = thread_in_block() & (pass.lanes - 1);

  for (const int64_t thread : each_thread(count * pass.lanes)) {
    const int64_t number = pass.lanes == 1 ? thread : thread / warp_size;
    const auto [rest, column] = pass.inner.divide(number);
    const auto [outer, chunk] = pass.chunks.divide(rest);
    const int64_t start =
        (outer * lines.length + (lines.reverse ? lines.length - 1 : 0)) * lines.inner + column;
    const int64_t end = std::min(lines.length, (chunk + 1) * pass.chunk_length);

    Total carried = Total::none();
    if (pass.totals != nullptr && chunk > 0) carried.value = pass.totals[number - lines.inner];
    for (int64_t base = chunk * pass.chunk_length; base < end; base += pass.lanes * run_length) {
      const int64_t first = base + lane * run_length;
      const int present = at_most<run_length>(end - first);
      const int64_t at = start + first * step;
      auto values = pass.x.template load_some<run_length>(at, step, present, Total::none().value);
      std::array<T, run_length> factors{};
      if constexpr (Kind == Recurrence::linear) {
#pragma unroll
        for (int i = 0; i < run_length; ++i) {
          // In reverse an element's link is its predecessor's, and the first element has none.
          const bool linked = i < present && first + i > 0;
          factors[i] = linked ? pass.links.load(at + (lines.reverse ? i - 1 : i) * step) : 1;
        }
      }

      Total total = carried;
      if (pass.lanes > 1) {
        Total upto = lane == 0 ? carried : Total::none();
#pragma unroll
        for (int i = 0; i < run_length; ++i) {
          const Total own{values[i], factors[i]};
          upto = i == 0 && lane > 0 ? own : upto.then(own);
        }
        for (int back = 1; back < warp_size; back *= 2) {
          const Total earlier = upto.of_lane(lane - back);
          if (lane >= back) upto = earlier.then(upto);
        }
        // The first lane gets the last one's, which is what the warp carries on.
        const Total previous = upto.of_lane(lane - 1);
        (lane == 0 ? carried : total) = previous;
      }
#pragma unroll
      for (int i = 0; i < run_length; ++i) {
        total = total.then({values[i], factors[i]});
        values[i] = total.value;
      }
      if (pass.lanes == 1) carried = total;
      if (pass.y) pass.y.store_some(at, step, present, values);
    }

    if (!pass.y && lane == 0) {
      pass.chunk_values[number] = carried.value;
      if constexpr (Kind == Recurrence::linear) pass.chunk_factors[number] = carried.factor;
    }
  }
}

template <Recurrence Kind, class T>
void scan(Gpu& gpu, Lines lines, Elements<T> x, Elements<T> links, Elements<T> y) {
  // Threads of their own read neighbouring lines together, but only if those interleave.
  const int lanes = lines.inner < 8 && lines.length > 64 ? warp_size : 1;
  const int64_t line_count = lines.outer * lines.inner;
  const int64_t turn = int64_t{lanes} * run_length;
  constexpr int64_t least_turns = 16;
  const int64_t wanted_chunks = std::max<int64_t>(threads_to_fill / (line_count * lanes), 1);
  const int64_t chunk_length =
      round_up(std::max(ceil_div(lines.length, wanted_chunks), least_turns * turn), turn);
  const int64_t chunks = ceil_div(lines.length, chunk_length);
  const int64_t count = line_count * chunks;
  const Grid grid = thread_for_each(count * lanes);

  Pass<T> pass{lines,           Divisor(lines.inner),
               Divisor(chunks), chunk_length,
               lanes,           x,
               links,           {},
               nullptr,         nullptr,
               nullptr};
  const Scratch<T> scratch(gpu, chunks > 1 ? 3 * count : 0);
  if (chunks > 1) {
    pass.chunk_values = scratch.data();
    pass.chunk_factors = scratch.data() + count;
    launch(gpu, scan_chunks<Kind, T>, grid, pass, count);
    T* const totals = scratch.data() + 2 * count;
    scan<Kind, T>(gpu, {lines.outer, chunks, lines.inner, false}, pass.chunk_values,
                  pass.chunk_factors, totals);
    pass.totals = totals;
  }
  pass.y = y;
  launch(gpu, scan_chunks<Kind, T>, grid, pass, count);
}

template <Recurrence Kind>
void scan_views(Gpu& gpu, Lines lines, const View& x, const View& y) {
  if (is_floating_point(y.dtype)) {
    scan<Kind, double>(gpu, lines, x, {}, y);
  } else {
    scan<Kind, int64_t>(gpu, lines, x, {}, y);
  }
}

}  // namespace

void running_sums(Gpu& gpu, const View& x, const View& y) {
  const int64_t length = y.shape.back();
  scan_views<Recurrence::sum>(gpu, {y.numel() / length, length, 1, false}, x, y);
}

void run(Gpu& gpu, const kernel::Scan& op, Views in, Views out) {
  const View& y = out[0];
  const Layout layout = ordered_layout(y.shape, memory_order(y), y.dtype);
  const int64_t length = layout.shape[op.dim];
  const int64_t inner = layout.strides[op.dim];
  const Lines lines{layout.numel() / (length * inner), length, inner, op.reverse};
  const StagedInput x(gpu, in[0], layout);
  switch (op.recurrence) {
    case Recurrence::sum: return scan_views<Recurrence::sum>(gpu, lines, x.view(), y);
    case Recurrence::product: return scan_views<Recurrence::product>(gpu, lines, x.view(), y);
    case Recurrence::linear: {
      // It is a derivative, so it is never of integers.
      const StagedInput links(gpu, in[1], layout);
      return scan<Recurrence::linear, double>(gpu, lines, x.view(), links.view(), y);
    }
  }
}

}  // namespace weft::cuda
