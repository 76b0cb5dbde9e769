#include "ops/window.h"

#include <algorithm>

#include "core/fail.h"

namespace weft {
namespace {

void require_range(std::string_view op, std::string_view role, Size2d value, int64_t least) {
  // The upper limit keeps a window's span within int64.
  if (std::min(value.height, value.width) < least ||
      std::max(value.height, value.width) > INT32_MAX) {
    fail<ShapeError>("{}: the {} is {} by {}; use {} to {}", op, role, value.height, value.width,
                     least, INT32_MAX);
  }
}

}  // namespace

void require_images(std::string_view op, const Shape& shape) {
  if (shape.size() != 3 && shape.size() != 4) {
    fail<ShapeError>("{}: x is {}, but must be [N, C, H, W] or [C, H, W]", op, shape);
  }
}

Shape slide(std::string_view op, const kernel::Window& window, const Shape& images,
            bool ceil_mode) {
  require_range(op, "kernel", window.size, 1);
  require_range(op, "stride", window.stride, 1);
  require_range(op, "padding", window.padding, 0);
  require_range(op, "dilation", window.dilation, 1);

  const auto positions = [&](int64_t length, int64_t Size2d::* axis) -> int64_t {
    const int64_t stride = window.stride.*axis;
    const int64_t span = window.dilation.*axis * (window.size.*axis - 1) + 1;
    const int64_t room = length + 2 * window.padding.*axis - span + (ceil_mode ? stride - 1 : 0);
    if (room < 0 || length == 0) return 0;
    // A window may hang over the edge, but must start before the padding there.
    const int64_t count = room / stride + 1;
    return ceil_mode && (count - 1) * stride >= length + window.padding.*axis ? count - 1 : count;
  };
  const Shape result{images[0], images[1], positions(images[2], &Size2d::height),
                     positions(images[3], &Size2d::width)};
  if (result[2] == 0 || result[3] == 0) {
    fail<ShapeError>(
        "{}: a {} by {} kernel with dilation {} by {} does not fit in images of {} by {} with "
        "padding {} by {}",
        op, window.size.height, window.size.width, window.dilation.height, window.dilation.width,
        images[2], images[3], window.padding.height, window.padding.width);
  }
  return result;
}

}  // namespace weft
