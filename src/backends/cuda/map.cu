#include "backends/cuda/map.h"
#include "core/dtype.h"

namespace weft::cuda {

MapLayout::MapLayout(std::span<const View* const> views, int least_width, bool widens) {
  const View& result = *views[0];
  std::array<Strides, most_views> strides;
  for (size_t k = 0; k < strides.size(); ++k) {
    strides[k] = broadcast_strides(*views[k < views.size() ? k : 0], result.shape);
  }
  rest = Axes<most_views>(result.shape, memory_order(result), strides);
  row = rest.take(0);

  const auto is_narrow = [&](const View* view) {
    return view->device.is_cpu() || 2 * least_width * element_size(view->dtype) <= widest_access;
  };
  width = widens && std::ranges::all_of(views, is_narrow) ? 2 * least_width : least_width;
  for (size_t k = 0; k < views.size(); ++k) {
    packed[k] = row.strides[k] == 1 && has_aligned_packs(*views[k], width);
    for (int d = 0; d < rest.rank(); ++d) packed[k] = packed[k] && rest[d].strides[k] % width == 0;
  }
}

Scalar host_number(const View& view) {
  if (view.dtype == bool_) return *view.data != std::byte{0};
  return visit_dtype(view.dtype, [&]<class T>() {
    std::array<std::byte, sizeof(T)> bytes{};
    std::copy_n(view.data, bytes.size(), bytes.begin());
    return Scalar(std::bit_cast<T>(bytes));
  });
}

}  // namespace weft::cuda
