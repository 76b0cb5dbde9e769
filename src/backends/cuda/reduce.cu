// A thread takes runs of elements along the fastest reduced axis, and the threads of one result
// combine in a fixed tree. When there are too few results to fill the device, each is split among
// blocks, and the parts are reduced in their turn. Shapes and strides alone decide all of this.

#include "backends/cuda/device/reduce.h"

#include "backends/cuda/copy.h"
#include "backends/cuda/device/elements.h"
#include "backends/cuda/device/offsets.h"
#include "backends/cuda/kernels.h"
#include "backends/cuda/launch.h"
#include "core/dtype.h"

namespace weft::cuda {
namespace {

using kernel::Reduction;

constexpr int run_length = 8;

template <class T>
using Run = std::array<T, run_length>;

/// Reduces to a value.
template <class T, class Combine>
struct Folding {
  using Value = T;
  using Partial = T;
  static constexpr bool locates = false;
  static constexpr T padding = Combine::template identity<T>;

  static __device__ T none() { return padding; }
  static __device__ T of(const Run<T>& x, int64_t /*position*/, int /*count*/) {
    const Combine both;
    return both(both(both(x[0], x[1]), both(x[2], x[3])), both(both(x[4], x[5]), both(x[6], x[7])));
  }
  __device__ T operator()(T a, T b) const { return Combine()(a, b); }
};

/// Reduces to the first position of an extreme.
template <class T, class Combine>
struct Locating {
  using Value = T;
  struct Partial {
    /// As wide as `position`, so that there is no padding to shuffle.
    std::conditional_t<std::is_integral_v<T>, int64_t, double> value;
    int64_t position;
  };
  static constexpr bool locates = true;
  static constexpr T padding = Combine::template identity<T>;

  static __device__ Partial none() { return {padding, INT64_MAX}; }
  static __device__ Partial of(const Run<T>& x, int64_t position, int count) {
    T best = x[0];
    int found = 0;
#pragma unroll
    for (int i = 1; i < run_length; ++i) {
      if (i >= count || !beats(x[i], best)) continue;
      best = x[i];
      found = i;
    }
    return {best, position + found};
  }
  __device__ Partial operator()(Partial a, Partial b) const {
    const bool keeps_a =
        a.position < b.position ? !beats(b.value, a.value) : beats(a.value, b.value);
    return keeps_a ? a : b;
  }

 private:
  template <class Number>
  static __device__ bool beats(Number a, Number b) {
    return !is_nan(b) && Combine()(a, b) != b;
  }
};

/// How threads share out one pass. In the offsets of `results`, the input comes before the output.
struct Plan {
  Offsets<2> results;
  /// A run's offset, and its position along its axis.
  Offsets<2> runs;
  int64_t axis_length;
  int64_t step;
  bool packed;

  /// The threads of a block that work on one result, a power of two.
  int team;
  /// Whether they are neighbours, because the elements are.
  bool across;
  Divisor parts;
  int64_t runs_per_part;
};

template <class T>
struct Operands {
  Elements<T> x;
  Reduction reduction;
  /// For the parts of an extreme: where each of `x` came from.
  const int64_t* origins;

  /// Absent if only the position is wanted.
  Elements<T> y;
  int64_t* positions;
  /// For a mean.
  T divisor;
};

template <class T>
__device__ void make_terms(Run<T>& values, Reduction reduction) {
  if (reduction == Reduction::sum_of_squares) {
#pragma unroll
    for (T& value : values) value *= value;
  } else if (reduction == Reduction::nansum) {
#pragma unroll
    for (T& value : values) value = is_nan(value) ? 0 : value;
  }
}

/// Combines the threads that lie `apart` in the block, for the first of them.
template <class Partial, class Reducer>
__device__ Partial reduce_down(Partial total, Reducer reducer, int apart) {
  WEFT_SHARED(Partial, totals, block_threads);
  const int thread = thread_in_block();
  for (int half = block_threads / 2; half >= apart; half /= 2) {
    if (thread >= half && thread < 2 * half) totals[thread] = total;
    __syncthreads();
    if (thread < half) total = reducer(total, totals[thread + half]);
  }
  return total;
}

template <class Reducer, class T = typename Reducer::Value>
__global__ void reduce_runs(const __grid_constant__ Plan plan, const Operands<T> operands) {
  const Reducer reducer;
  const int teams = block_threads / plan.team;
  const int member = plan.across ? thread_in_block() % plan.team : thread_in_block() / teams;
  const int team = plan.across ? thread_in_block() / plan.team : thread_in_block() % teams;
  const auto [group, part] = plan.parts.divide(blockIdx.x);
  const int64_t result = group * teams + team;
  const bool active = result < plan.results.count();
  const auto [start, place] = plan.results[active ? result : 0];

  typename Reducer::Partial total = Reducer::none();
  const int64_t end = active ? std::min(plan.runs.count(), (part + 1) * plan.runs_per_part) : 0;
  for (int64_t run = part * plan.runs_per_part + member; run < end; run += plan.team) {
    const auto [offset, position] = plan.runs[run];
    const int count = at_most<run_length>(plan.axis_length - position);
    Run<T> values = plan.packed && count == run_length
                        ? operands.x.template load_packs<run_length>(start + offset)
                        : operands.x.template load_some<run_length>(start + offset, plan.step,
                                                                    count, Reducer::padding);
    if constexpr (std::is_same_v<Reducer, Folding<T, Sum>> && std::is_floating_point_v<T>) {
      make_terms(values, operands.reduction);
    }
    total = reducer(total, Reducer::of(values, position, count));
  }
  total =
      plan.across ? group_reduce(total, reducer, plan.team) : reduce_down(total, reducer, teams);
  if (!active || member != 0) return;

  // Parts are stored as [parts, results].
  const int64_t at = plan.parts.value() > 1 ? part * plan.results.count() + result : place;
  if constexpr (Reducer::locates) {
    if (operands.y) operands.y.store(at, static_cast<T>(total.value));
    operands.positions[at] = operands.origins == nullptr
                                 ? total.position
                                 : operands.origins[total.position * plan.results.count() + result];
  } else {
    operands.y.store(at, std::is_floating_point_v<T> ? total / operands.divisor : total);
  }
}

Plan make_plan(const Axes<2>& kept, Axes<1> reduced, bool aligned) {
  const Axis<1> axis = reduced.take(0);
  const int64_t step = axis.strides[0];
  Axes<2> runs;
  runs.append({ceil_div(axis.size, run_length), {step * run_length, run_length}});
  bool packed = aligned && step == 1;
  for (int d = 0; d < reduced.rank(); ++d) {
    runs.append({reduced[d].size, {reduced[d].strides[0], 0}});
    packed = packed && reduced[d].strides[0] % run_length == 0;
  }
  for (int d = 0; d < kept.rank(); ++d) packed = packed && kept[d].strides[0] % run_length == 0;

  const int64_t run_count = runs.numel();
  const bool across = kept.rank() == 0 || step < kept[0].strides[0];
  // Down columns, a warp reads as many neighbouring results as there are.
  const int team = across
                       ? threads_for_runs(run_count)
                       : power_of_two_from(
                             run_count, block_threads / power_of_two_from(kept.numel(), warp_size));

  // A second launch costs more than a few more turns do, and a long chain of sums loses accuracy.
  constexpr int64_t few_turns = 4;
  constexpr int64_t most_turns = 128;
  const int64_t turns = ceil_div(run_count, team);
  const int64_t to_fill = std::min(threads_to_fill / (kept.numel() * team), turns / few_turns);
  const int64_t parts = turns <= 2 * few_turns ? 1 : std::max(to_fill, ceil_div(turns, most_turns));
  const int64_t runs_per_part = ceil_div(turns, parts) * team;
  return {Offsets(kept), Offsets(runs), axis.size, step,
          packed,        team,          across,    Divisor(ceil_div(run_count, runs_per_part)),
          runs_per_part};
}

template <class Reducer, class T>
void reduce(Gpu& gpu, const Axes<2>& kept, const Axes<1>& reduced, const Operands<T>& operands) {
  const Plan plan =
      make_plan(kept, reduced, reinterpret_cast<uintptr_t>(operands.x.data) % widest_access == 0);
  const int64_t results = kept.numel();
  const int64_t parts = plan.parts.value();
  const int64_t blocks = ceil_div(results, block_threads / plan.team) * parts;
  const Grid grid = block_for_each(blocks);
  if (grid.blocks.x < blocks) fail_past_grid(gpu, "a reduction", results * reduced.numel());
  if (parts == 1) {
    launch(gpu, reduce_runs<Reducer>, grid, plan, operands);
    return;
  }

  const Scratch<T> values(gpu, parts * results);
  const Scratch<int64_t> origins(gpu, Reducer::locates ? parts * results : 0);
  launch(gpu, reduce_runs<Reducer>, grid, plan,
         Operands<T>{operands.x, operands.reduction, operands.origins, values.data(),
                     origins.data(), 1});

  Axes<2> kept_of_parts;
  for (int d = 0; d < kept.rank(); ++d) {
    kept_of_parts.append({kept[d].size, {kept_of_parts.numel(), kept[d].strides[1]}});
  }
  Axes<1> all_parts;
  all_parts.append({parts, {results}});
  reduce<Reducer>(gpu, kept_of_parts, all_parts,
                  Operands<T>{values.data(), Reduction::sum, origins.data(), operands.y,
                              operands.positions, operands.divisor});
}

}  // namespace

void run(Gpu& gpu, const kernel::Reduce& op, Views in, Views out) {
  const View& x = in[0];
  const View& y = out[0];
  if (x.numel() == 0) {
    const double identity = op.reduction == Reduction::prod ? 1 : 0;
    fill(gpu, y, op.reduction == Reduction::mean ? NAN : identity);
    return;
  }

  Shape kept_shape = x.shape;
  Dims kept_dims;
  Dims reduced_dims;
  for (const int64_t d : memory_order(x)) {
    const bool is_reduced = (op.dims >> d & 1) != 0;
    (is_reduced ? reduced_dims : kept_dims).push_back(d);
    if (is_reduced) kept_shape[d] = 1;
  }
  const Axes<2> kept(x.shape, kept_dims,
                     {x.strides, contiguous_layout(kept_shape, y.dtype).strides});
  const Axes<1> reduced(x.shape, reduced_dims, {x.strides});

  const bool locates = op.reduction == Reduction::argmax || op.reduction == Reduction::argmin;
  visit_compute_dtype(locates ? x.dtype : y.dtype, [&]<class T>() {
    const Operands<T> operands{
        x,
        op.reduction,
        nullptr,
        locates ? Elements<T>() : y,
        locates ? y.as<int64_t>() : nullptr,
        static_cast<T>(op.reduction == Reduction::mean ? reduced.numel() : 1)};
    switch (op.reduction) {
      case Reduction::prod: return reduce<Folding<T, Product>>(gpu, kept, reduced, operands);
      case Reduction::max: return reduce<Folding<T, Largest>>(gpu, kept, reduced, operands);
      case Reduction::min: return reduce<Folding<T, Smallest>>(gpu, kept, reduced, operands);
      case Reduction::argmax: return reduce<Locating<T, Largest>>(gpu, kept, reduced, operands);
      case Reduction::argmin: return reduce<Locating<T, Smallest>>(gpu, kept, reduced, operands);
      default: return reduce<Folding<T, Sum>>(gpu, kept, reduced, operands);
    }
  });
}

}  // namespace weft::cuda
