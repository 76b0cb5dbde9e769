#include "backends/cpu/copy.h"

#include "backends/cpu/kernels.h"
#include "backends/cpu/tiling.h"
#include "core/convert.h"
#include "core/dtype.h"

namespace weft::cpu {

void copy(const View& from, const View& to) {
  if (to.numel() == 0) return;
  const std::array views{&to, &from};
  Tiling tiling(views);
  if (tiling.has_contiguous_rows() && tiling.row_length() >= 128) tiling.enlarge();
  tiling.share_out([&](int64_t first, int64_t last) {
    tiling.for_each(first, last, [](const Tile& tile) {
      copy_block(tile.blocks[1], tile.blocks[0], tile.rows, tile.columns);
    });
  });
}

void fill(const View& view, Scalar value) {
  visit_dtype(view.dtype, [&]<class T>() {
    T element = convert<T>(value);
    copy(view_of(&element, {{}, {}, view.dtype}), view);
  });
}

void sum_parts(const View& parts, const View& total) {
  const std::array views{&parts, &total};
  run(kernel::Reduce{kernel::Reduction::sum, 1}, Views({views.data(), 1}), Views({&views[1], 1}));
}

void run(const kernel::Copy& /*op*/, Views in, Views out) { copy(in[0], out[0]); }

void run(const kernel::Transfer& /*op*/, Views in, Views out) { copy(in[0], out[0]); }

void run(const kernel::Fill& op, Views /*in*/, Views out) { fill(out[0], op.value); }

}  // namespace weft::cpu
