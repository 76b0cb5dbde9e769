#include "weft/ops/dropout.h"

#include "core/tensor_impl.h"
#include "ops/checks.h"
#include "weft/ops/elementwise.h"
#include "weft/ops/random.h"

namespace weft {

Tensor dropout(Tensor x, const DropoutOptions& options) {
  const DType dtype = impl(x, "dropout").dtype;
  const double p = options.p;
  require_share("dropout", "p", p);
  if (!options.training || p == 0) return x;
  require_floating("dropout", "x", dtype);
  if (p == 1) return std::move(x) * 0;
  // The backward pass keeps only this mask, at one byte an element.
  Tensor kept = rand(x.shape(), {.generator = options.generator, .device = x.device()}) >= p;
  return std::move(x) * std::move(kept) * (1 / (1 - p));
}

}  // namespace weft
