#pragma once

#include <string>
#include <string_view>

#include "dispatch/kernels.h"
#include "weft/core/tensor.h"

namespace weft {

/// The shape that sliding a checked window over `images` [N, C, H, W] makes.
[[nodiscard]] Shape slide(const kernel::Window& window, const Shape& images,
                          bool ceil_mode = false);

/// A 1-d window, as one that slides along images of a single row.
[[nodiscard]] constexpr kernel::Window along_row(int64_t size, int64_t stride, int64_t padding,
                                                 int64_t dilation) {
  return {{1, size}, {1, stride}, {0, padding}, {1, dilation}};
}

/// The input of a 1-d or 2-d op, batched or not. Kernels see them all as images [N, C, H, W], and
/// errors speak of them as the caller gave them.
class Spatial {
 public:
  /// Throws unless `x` is [N, C] or [C] and then `dims` more.
  Spatial(std::string_view op, int dims, const Tensor& x);

  [[nodiscard]] std::string_view op() const { return op_; }
  [[nodiscard]] int dims() const { return dims_; }
  [[nodiscard]] int64_t channels() const { return channels_; }
  [[nodiscard]] Size2d size() const { return size_; }

  [[nodiscard]] Tensor to_images(Tensor x) const;
  [[nodiscard]] Tensor from_images(Tensor y) const;

  /// "3 by 5", or in one dimension "5".
  [[nodiscard]] std::string describe(Size2d value) const;

  /// Throws unless both sizes are from `least` to what keeps a window's span within int64.
  void require_range(std::string_view role, Size2d value, int64_t least) const;
  /// Throws if a size, stride, padding or dilation is out of range.
  void require_valid(const kernel::Window& window) const;
  /// Also throws if the window does not fit.
  void require_fit(const kernel::Window& window, bool ceil_mode = false) const;
  /// Throws if there are no channels, or they have no entries.
  void require_entries() const;

 private:
  std::string_view op_;
  int dims_;
  bool batched_ = false;
  int64_t channels_ = 0;
  Size2d size_ = 0;
};

}  // namespace weft
