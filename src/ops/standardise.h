#pragma once

#include <string_view>

#include "core/layout.h"
#include "weft/core/tensor.h"

// What the norms share.
namespace weft {

/// `x` if its elements lie as `layout` says, or else a copy where they do.
[[nodiscard]] Tensor laid_out(Tensor x, const Layout& layout);

/// The memory of a dense `x` under another dense layout. To users and to autograd it is a new
/// tensor, not a view, so a later op may write over it.
[[nodiscard]] Tensor relaid(Tensor x, const Layout& layout);

/// A weight, bias or statistic of `x`, checked, as a contiguous vector of the dtype that kernels
/// compute in. An absent one stays absent.
[[nodiscard]] Tensor norm_parameter(std::string_view op, std::string_view role, Tensor parameter,
                                    const Layout& x, const Shape& shape);

void require_eps(std::string_view op, double eps);

/// A norm without its weight and bias, in plain ops, which can be differentiated again.
class Standardised {
 public:
  /// By the moments of `x` over `dims`.
  Standardised(const Tensor& x, const Dims& dims, bool centred, double eps);

  [[nodiscard]] const Tensor& values() const { return values_; }
  /// The gradient of `x`, from that of the values.
  [[nodiscard]] Tensor input_gradient(const Tensor& g) const;

 private:
  Dims dims_;
  bool centred_;
  Tensor scale_;
  Tensor values_;
};

}  // namespace weft
