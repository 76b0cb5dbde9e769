#pragma once

#include <span>
#include <string_view>

#include "core/layout.h"
#include "weft/core/tensor.h"

namespace weft {

/// The layout of a result that is put together from `parts`: channels-last if they are, and
/// otherwise contiguous.
[[nodiscard]] Layout assembled_layout(const Shape& shape, DType dtype,
                                      std::span<const Tensor> parts);

// `cat` and `chunk` with no checks and no `std::vector`, for steps that must not call `malloc`.

/// Joins tensors whose shapes agree outside `dim`. If all are in this `order` in memory, so is the
/// result.
[[nodiscard]] Tensor joined(std::string_view op, std::span<Tensor> tensors, int dim,
                            const Dims& order = {});

/// Fills `pieces` with views of one size, which together make up `dim`.
void cut_evenly(std::string_view op, const Tensor& x, int dim, std::span<Tensor> pieces);

}  // namespace weft
