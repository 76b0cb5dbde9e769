#include "backends/cuda/device/offsets.h"
#include "backends/cuda/device/threads.h"
#include "backends/cuda/indexed.h"
#include "backends/cuda/launch.h"

namespace weft::cuda {
namespace {

/// `index` without the repeats that `expand` made.
Layout distinct_part(Layout index) {
  for (int d = 0; d < index.rank(); ++d) {
    if (index.strides[d] == 0) index.shape[d] = 1;
  }
  return index;
}

__global__ void add_offsets(const __grid_constant__ Offsets<1> entries, IndexReader index,
                            bool is_first, int64_t* table) {
  for (const int64_t i : each_thread(entries.count())) {
    const int64_t before = is_first ? 0 : table[i];
    const int64_t offset = index[entries[i][0]];
    table[i] = before == IndexReader::bad || offset == IndexReader::bad ? IndexReader::bad
                                                                        : before + offset;
  }
}

}  // namespace

Indexed::Indexed(Gpu& gpu, const kernel::Addressing& addressing, const Layout& x, const Shape& grid,
                 Views in, int first_index)
    : followed_strides(grid) {
  const IndexAlarm alarm =
      gpu.index_alarm({addressing.op, "index {0} is out of range for a dimension of size {1}"});
  Shape shape;
  for (int i = first_index; i < in.size(); ++i) {
    shape = broadcast_shapes(addressing.op, shape, distinct_part(in[i]).shape);
  }
  const Layout table = contiguous_layout(shape, int64);
  if (in.size() > first_index + 1) table_.emplace(gpu, table.numel());

  std::ranges::fill(followed_strides, 0);
  for (int d = 0, next = first_index; d < x.rank(); ++d) {
    if (addressing.follows[d] != kernel::Addressing::indexed) {
      followed_strides[addressing.follows[d]] = x.strides[d];
      continue;
    }
    const bool is_first = next == first_index;
    const View& entries = in[next++];
    index = {entries.as<int64_t>(), addressing.wraps ? -x.shape[d] : 0, x.shape[d], x.strides[d],
             alarm};
    index_strides = broadcast_strides(distinct_part(entries), table_ ? shape : grid);
    if (!table_) continue;
    launch(gpu, add_offsets, thread_for_each(table.numel()),
           Offsets(Axes<1>(shape, all_dims(shape.size()), {index_strides})), index, is_first,
           table_->data());
  }

  if (!table_) return;
  // A bad entry is out of this range too, but the first report is the one that is kept.
  index = {table_->data(), 0, x.extent(), 1, alarm};
  index_strides = broadcast_strides(table, grid);
}

}  // namespace weft::cuda
