#include "ops/promotion.h"

#include <array>
#include <optional>

#include "core/dtype.h"
#include "core/tensor_impl.h"

namespace weft {

DType result_type(std::span<const Tensor> operands) {
  // Tensors with dimensions, then 0-d tensors, then numbers. Operands promote within their tier,
  // and a later tier counts only if it is of a higher category.
  std::array<std::optional<DType>, 3> tiers;
  for (const Tensor& operand : operands) {
    const TensorImpl& x = impl(operand);
    const DType dtype = x.is_number ? default_dtype(category(x.dtype)) : x.dtype;
    std::optional<DType>& tier = tiers[(x.rank() == 0 ? 1 : 0) + (x.is_number ? 1 : 0)];
    tier = promote_types(tier.value_or(dtype), dtype);
  }

  std::optional<DType> result;
  for (const std::optional<DType>& tier : tiers) {
    if (tier && (!result || category(*tier) > category(*result))) result = tier;
  }
  return result.value_or(float32);
}

}  // namespace weft
