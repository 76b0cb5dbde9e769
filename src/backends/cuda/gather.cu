#include "backends/cuda/device/elements.h"
#include "backends/cuda/device/offsets.h"
#include "backends/cuda/device/threads.h"
#include "backends/cuda/indexed.h"
#include "backends/cuda/kernels.h"
#include "backends/cuda/launch.h"

namespace weft::cuda {
namespace {

/// `grid` gives the bytes into `y` and into `x`, and the place in the index.
template <class Unit>
__global__ void gather(const __grid_constant__ Offsets<3> grid, IndexReader index,
                       const std::byte* x, std::byte* y) {
  for (const int64_t i : each_thread(grid.count())) {
    const auto [to, followed, entry] = grid[i];
    const int64_t offset = index[entry];
    *reinterpret_cast<Unit*>(y + to) =
        offset == IndexReader::bad ? Unit{} : *reinterpret_cast<const Unit*>(x + followed + offset);
  }
}

}  // namespace

void run(Gpu& gpu, const kernel::Gather& op, Views in, Views out) {
  const View& x = in[0];
  const View& y = out[0];
  const Indexed indexed(gpu, op.addressing, x, y.shape, in, 1);
  Axes<3> axes(y.shape, memory_order(y),
               {y.strides, indexed.followed_strides, indexed.index_strides});
  const int64_t size = element_size(x.dtype);
  IndexReader index = indexed.index;
  index.stride *= size;

  // Rows that are taken whole, as an embedding's are, move in the widest units that fit.
  const bool takes_rows = axes[0].strides == std::array<int64_t, 3>{1, 1, 0};
  const int64_t row_bytes = takes_rows ? axes.take(0).size * size : size;
  CommonUnit unit(x.data, y.data, row_bytes, index.stride);
  for (int d = 0; d < axes.rank(); ++d)
    unit.add(axes[d].strides[0] * size, axes[d].strides[1] * size);

  Axes<3> grid;
  grid.append({row_bytes / unit.bytes(), {unit.bytes(), unit.bytes(), 0}});
  for (int d = 0; d < axes.rank(); ++d) {
    const auto [to, followed, entry] = axes[d].strides;
    grid.append({axes[d].size, {to * size, followed * size, entry}});
  }
  unit.visit([&]<class Unit>() {
    launch(gpu, gather<Unit>, thread_for_each(grid.numel()), Offsets(grid), index, x.data, y.data);
  });
}

}  // namespace weft::cuda
