#pragma once

#include "weft/core/tensor.h"

namespace weft {

/// The matrix product. A vector counts as a row on the left and as a column on the right, and
/// dimensions before the last two are a batch, which broadcasts. Integers wrap.
[[nodiscard]] WEFT_API Tensor matmul(Tensor a, Tensor b);

struct AddmmOptions {
  detail::ByName _{};
  Scalar beta = 1;  ///< When 0, `c` is not read, so its NaNs do not spread.
  Scalar alpha = 1;
};

/// `beta * c + alpha * matmul(a, b)` for matrices `a` and `b`. `c` broadcasts.
[[nodiscard]] WEFT_API Tensor addmm(Tensor c, Tensor a, Tensor b, const AddmmOptions& options = {});

/// `x` [..., in] times the transpose of `weight` [out, in], plus `bias` [out].
[[nodiscard]] WEFT_API Tensor linear(Tensor x, Tensor weight, Tensor bias = {});

}  // namespace weft
