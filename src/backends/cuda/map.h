#pragma once

#include <array>

#include "backends/cuda/device/elements.h"
#include "backends/cuda/device/offsets.h"
#include "backends/cuda/device/threads.h"
#include "backends/cuda/launch.h"

// The one loop under copies and elementwise functions. It cuts the result's fastest axis into packs
// of 16 bytes. An operand that is contiguous and aligned along that axis moves a pack in one
// access, whatever the others do and however it broadcasts along the rest.
namespace weft::cuda {

/// The values that one thread computes on. Enough to keep the memory busy, in few registers.
template <class T>
using Batch = std::array<T, 32 / sizeof(T)>;

template <class T>
struct MapOperand {
  /// Absent for a number from the host.
  Elements<T> elements;
  T number;
  int64_t step;
  bool packed;
};

/// The result comes first. The offsets have one more entry: a pack's place in its row.
template <class T, int Inputs>
struct MapPlan {
  std::array<MapOperand<T>, 1 + Inputs> operands;
  Offsets<2 + Inputs> packs;
  int64_t row_length;
};

/// Four blocks fit on a multiprocessor, which holds the costliest function to 64 registers.
template <class T, int Inputs, int Width, class Function>
__global__ void __launch_bounds__(block_threads, 4)
    map_packs(const __grid_constant__ MapPlan<T, Inputs> plan, const Function function) {
  constexpr int packs = std::tuple_size_v<Batch<T>> / Width;
  const int64_t first = int64_t{blockIdx.x} * (packs * block_threads) + threadIdx.x;
  if (first >= plan.packs.count()) return;

  std::array<std::array<int64_t, 2 + Inputs>, packs> at{};
  std::array<int, packs> counts{};
  std::array<std::array<uint4, Inputs>, packs> fetched{};
#pragma unroll
  for (int p = 0; p < packs; ++p) {
    if (first + p * block_threads >= plan.packs.count()) continue;
    at[p] = plan.packs[first + p * block_threads];
    counts[p] = at_most<Width>(plan.row_length - at[p].back());
#pragma unroll
    for (int k = 0; k < Inputs; ++k) {
      const MapOperand<T>& input = plan.operands[1 + k];
      if (!input.packed || counts[p] < Width) continue;
      fetched[p][k] = input.elements.template fetch<Width>(at[p][1 + k]);
    }
  }

  std::array<Batch<T>, Inputs> inputs{};
#pragma unroll
  for (int p = 0; p < packs; ++p) {
#pragma unroll
    for (int k = 0; k < Inputs; ++k) {
      const MapOperand<T>& input = plan.operands[1 + k];
      const int count = input.elements ? counts[p] : 0;
      const std::array<T, Width> values = input.packed && count == Width
                                              ? input.elements.template unpack<Width>(fetched[p][k])
                                              : input.elements.template load_some<Width>(
                                                    at[p][1 + k], input.step, count, input.number);
#pragma unroll
      for (int i = 0; i < Width; ++i) inputs[k][p * Width + i] = values[i];
    }
  }

  const Batch<T> results = function(inputs);
  const MapOperand<T>& result = plan.operands[0];
#pragma unroll
  for (int p = 0; p < packs; ++p) {
    std::array<T, Width> values{};
#pragma unroll
    for (int i = 0; i < Width; ++i) values[i] = results[p * Width + i];
    if (result.packed && counts[p] == Width) {
      result.elements.store_pack(at[p][0], values);
    } else {
      result.elements.store_some(at[p][0], result.step, counts[p], values);
    }
  }
}

/// How the views of a map are walked, whatever is computed.
struct MapLayout {
  static constexpr int most_views = 4;

  /// The result comes first, and the others broadcast to it. A pack has `least_width` elements, or
  /// twice as many if `widens` and no view's then pass 16 bytes.
  MapLayout(std::span<const View* const> views, int least_width, bool widens);

  int width;
  Axis<most_views> row;
  Axes<most_views> rest;
  std::array<bool, most_views> packed{};
};

/// The value of a 0-d view on the host.
[[nodiscard]] Scalar host_number(const View& view);

/// Stores `function(batches)`, with a `Batch<T>` for each input, in `views[0]`.
template <class T, int Inputs, class Function>
void map(Gpu& gpu, const std::array<const View*, 1 + Inputs>& views, const Function& function) {
  constexpr int least_width = widest_access / sizeof(T);
  const MapLayout layout(views, least_width, sizeof(T) == 4);

  MapPlan<T, Inputs> plan{};
  Axis<2 + Inputs> row{ceil_div(layout.row.size, layout.width)};
  for (int k = 0; k <= Inputs; ++k) {
    const View& view = *views[k];
    const bool on_host = view.device.is_cpu();
    plan.operands[k] = {on_host ? Elements<T>() : view,
                        on_host ? convert<T>(host_number(view)) : T{}, layout.row.strides[k],
                        layout.packed[k]};
    row.strides[k] = layout.row.strides[k] * layout.width;
  }
  row.strides.back() = layout.width;
  Axes<2 + Inputs> axes;
  axes.append(row);
  for (int d = 0; d < layout.rest.rank(); ++d) {
    Axis<2 + Inputs> axis{layout.rest[d].size};
    std::copy_n(layout.rest[d].strides.begin(), 1 + Inputs, axis.strides.begin());
    axes.append(axis);
  }
  plan.packs = Offsets(axes);
  plan.row_length = layout.row.size;

  const int packs = std::tuple_size_v<Batch<T>> / layout.width;
  const Grid grid = thread_for_each(ceil_div(plan.packs.count(), packs));
  constexpr int most_width = sizeof(T) == 4 ? 2 * least_width : least_width;
  launch(gpu,
         layout.width == least_width ? map_packs<T, Inputs, least_width, Function>
                                     : map_packs<T, Inputs, most_width, Function>,
         grid, plan, function);
}

}  // namespace weft::cuda
