#include "backends/cuda/copy.h"
#include "backends/cuda/kernels.h"
#include "backends/cuda/map.h"
#include "core/dtype.h"

namespace weft::cuda {
namespace {

struct Identity {
  template <class Values>
  __device__ Values operator()(const std::array<Values, 1>& inputs) const {
    return inputs[0];
  }
};

constexpr int tile_side = warp_size;

/// Two axes, one of them contiguous in each view. In every pair the destination comes first.
struct Transposition {
  Axis<2> written;
  Axis<2> read;
  Divisor written_tiles;
  Divisor read_tiles;
  Offsets<2> matrices;
};

/// Goes through shared memory, so that a warp touches neighbours on both sides.
template <class T>
__global__ void transpose_tiles(const __grid_constant__ Transposition plan, int64_t tiles,
                                Elements<T> from, Elements<T> to) {
  // The spare column spreads a column over all of the banks.
  constexpr int pitch = tile_side + 1;
  constexpr int warps = block_threads / warp_size;
  constexpr int turns = tile_side / warps;
  WEFT_SHARED(T, tile, tile_side * pitch);
  const int lane = lane_in_warp();
  const int warp = warp_in_block();
  const auto turns_within = [&](int64_t left) {
    return at_most<turns>((left - warp + warps - 1) / warps);
  };

  for (const int64_t number : each_block(tiles)) {
    const auto [rest, written_tile] = plan.written_tiles.divide(number);
    const auto [matrix, read_tile] = plan.read_tiles.divide(rest);
    const std::array<int64_t, 2> start = plan.matrices[matrix];
    const int64_t w = written_tile * tile_side;
    const int64_t r = read_tile * tile_side;

    const int64_t from_step = plan.written.strides[1];
    std::array values = from.template load_some<turns>(
        start[1] + (w + warp) * from_step + r + lane, warps * from_step,
        r + lane < plan.read.size ? turns_within(plan.written.size - w) : 0);
    for (int i = 0; i < turns; ++i) tile[(warp + i * warps) * pitch + lane] = values[i];
    __syncthreads();

    for (int i = 0; i < turns; ++i) values[i] = tile[lane * pitch + warp + i * warps];
    const int64_t to_step = plan.read.strides[0];
    to.store_some(start[0] + (r + warp) * to_step + w + lane, warps * to_step,
                  w + lane < plan.written.size ? turns_within(plan.read.size - r) : 0, values);
    __syncthreads();
  }
}

/// Nothing, unless the views are contiguous along different axes that fill enough of a tile.
std::optional<Transposition> as_transposition(Axes<2> axes) {
  constexpr int64_t least_side = tile_side / 4;
  const Axis<2> written = axes.take(0);
  if (written.strides[0] != 1 || written.strides[1] <= 1 || written.size < least_side) return {};
  for (int d = 0; d < axes.rank(); ++d) {
    if (axes[d].strides[1] != 1 || axes[d].size < least_side) continue;
    const Axis<2> read = axes.take(d);
    return Transposition{written, read, Divisor(ceil_div(written.size, tile_side)),
                         Divisor(ceil_div(read.size, tile_side)), Offsets(axes)};
  }
  return {};
}

void convert_elements(Gpu& gpu, const View& from, const View& to) {
  const Axes<2> axes(to.shape, memory_order(to), {to.strides, broadcast_strides(from, to.shape)});
  if (from.dtype == to.dtype && axes.rank() == 1 &&
      axes[0].strides == std::array<int64_t, 2>{1, 1}) {
    check(cudaMemcpyAsync(to.data, from.data, to.numel() * element_size(to.dtype),
                          cudaMemcpyDeviceToDevice, gpu.stream()),
          "copying");
    return;
  }
  const std::optional<Transposition> plan = as_transposition(axes);
  visit_compute_dtype(from.dtype, [&]<class T>() {
    if (!plan) return map<T, 1>(gpu, {&to, &from}, Identity());
    const int64_t tiles =
        plan->written_tiles.value() * plan->read_tiles.value() * plan->matrices.count();
    launch(gpu, transpose_tiles<T>, block_for_each(tiles), *plan, tiles, from, to);
  });
}

}  // namespace

View as_bits(View view) {
  constexpr std::array by_size{uint8, int16, int32, int64};
  view.dtype = by_size[std::countr_zero(static_cast<uint64_t>(element_size(view.dtype)))];
  return view;
}

void copy(Gpu& gpu, const View& from, const View& to) {
  if (to.numel() == 0) return;
  if (from.dtype != to.dtype) {
    convert_elements(gpu, from, to);
  } else if (from.data != to.data || !same_order(from, to)) {
    convert_elements(gpu, as_bits(from), as_bits(to));
  }
}

void fill(Gpu& gpu, const View& view, Scalar value) {
  visit_dtype(view.dtype, [&]<class T>() {
    std::array<std::byte, sizeof(T)> bytes = std::bit_cast<decltype(bytes)>(convert<T>(value));
    copy(gpu, {{{}, {}, view.dtype}, bytes.data(), Device::cpu()}, view);
  });
}

void run(Gpu& gpu, const kernel::Copy& /*op*/, Views in, Views out) { copy(gpu, in[0], out[0]); }

void run(Gpu& gpu, const kernel::Fill& op, Views /*in*/, Views out) { fill(gpu, out[0], op.value); }

}  // namespace weft::cuda
