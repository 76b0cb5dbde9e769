#include "ops/window.h"

#include <algorithm>

#include "core/fail.h"
#include "core/tensor_impl.h"
#include "weft/ops/convolution.h"

namespace weft {

Shape slide(const kernel::Window& window, const Shape& images, bool ceil_mode) {
  const auto positions = [&](int64_t length, int64_t Size2d::* axis) -> int64_t {
    const int64_t stride = window.stride.*axis;
    const int64_t span = window.dilation.*axis * (window.size.*axis - 1) + 1;
    const int64_t room = length + 2 * window.padding.*axis - span + (ceil_mode ? stride - 1 : 0);
    if (room < 0 || length == 0) return 0;
    // A window may hang over the edge, but must start before the padding there.
    const int64_t count = room / stride + 1;
    return ceil_mode && (count - 1) * stride >= length + window.padding.*axis ? count - 1 : count;
  };
  return {images[0], images[1], positions(images[2], &Size2d::height),
          positions(images[3], &Size2d::width)};
}

Spatial::Spatial(std::string_view op, int dims, const Tensor& x) : op_(op), dims_(dims) {
  const Shape& shape = impl(x, op).shape;
  if (shape.size() != dims + 1 && shape.size() != dims + 2) {
    const std::string_view sizes = dims == 1 ? "L" : "H, W";
    fail<ShapeError>("{}: x is {}, but must be [N, C, {}] or [C, {}]", op, shape, sizes, sizes);
  }
  batched_ = shape.size() == dims + 2;
  channels_ = shape[-1 - dims];
  size_ = {dims == 1 ? 1 : shape[-2], shape[-1]};
}

Tensor Spatial::to_images(Tensor x) const {
  if (!batched_) x = x.unsqueeze(0);
  return dims_ == 1 ? x.unsqueeze(2) : std::move(x);
}

Tensor Spatial::from_images(Tensor y) const {
  if (dims_ == 1) y = std::move(y).squeeze(2);
  return batched_ ? std::move(y) : std::move(y).squeeze(0);
}

std::string Spatial::describe(Size2d value) const {
  return dims_ == 1 ? text("{}", value.width) : text("{} by {}", value.height, value.width);
}

void Spatial::require_range(std::string_view role, Size2d value, int64_t least) const {
  if (std::min(value.height, value.width) < least ||
      std::max(value.height, value.width) > INT32_MAX) {
    fail<ShapeError>("{}: the {} is {}; use {} to {}", op_, role, describe(value), least,
                     INT32_MAX);
  }
}

void Spatial::require_valid(const kernel::Window& window) const {
  require_range("kernel", window.size, 1);
  require_range("stride", window.stride, 1);
  require_range("dilation", window.dilation, 1);
  if (window.padding.height == Padding::same || window.padding.width == Padding::same) {
    fail<ShapeError>("{}: only conv1d and conv2d take Padding::same; give a number", op_);
  }
  require_range("padding", window.padding, 0);
}

void Spatial::require_fit(const kernel::Window& window, bool ceil_mode) const {
  require_valid(window);
  const Shape result = slide(window, {1, 1, size_.height, size_.width}, ceil_mode);
  if (result[2] == 0 || result[3] == 0) {
    fail<ShapeError>("{}: a kernel of {} with dilation {} does not fit in {} {} with padding {}",
                     op_, describe(window.size), describe(window.dilation),
                     dims_ == 1 ? "a length of" : "images of", describe(size_),
                     describe(window.padding));
  }
}

void Spatial::require_entries() const {
  if (channels_ == 0 || size_.height == 0 || size_.width == 0) {
    fail<ShapeError>("{}: x has {} channels of size {}; only its batch may be empty", op_,
                     channels_, describe(size_));
  }
}

}  // namespace weft
