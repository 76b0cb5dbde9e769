#pragma once

#include <string_view>

#include "core/tensor_impl.h"
#include "weft/core/random.h"

// A draw for each element of `model`, on its device, with no fewer bits than float32 has.
namespace weft {

/// In [0, 1).
[[nodiscard]] Tensor unit_draws(std::string_view op, const TensorImpl& model, Generator* generator);
/// Above 0.
[[nodiscard]] Tensor exponential_draws(std::string_view op, const TensorImpl& model, double rate,
                                       Generator* generator);

}  // namespace weft
